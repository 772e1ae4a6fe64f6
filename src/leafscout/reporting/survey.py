"""What `leafscout diagnose` writes: tables, maps, and a page with a picture of each photo's evidence."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.model import Model, Request
from leafscout.diagnosis.results import Diagnosis, Finding
from leafscout.files import write_json
from leafscout.photos.inventory import PICTURES
from leafscout.photos.tables import table_writer, write_table
from leafscout.reporting import field_map
from leafscout.reporting.field_map import Incidence, SurveyRow
from leafscout.reporting.pictures import explain
from leafscout.reporting.survey_folder import SURVEY_COLUMNS, survey_folder

MAPS = 12  # on the page; zones.geojson has them all


class BoxRow(NamedTuple):
    """A row of windows.csv or regions.csv."""

    photo: str
    x0: int
    y0: int
    x1: int
    y1: int
    disease_score: float
    disease: str


class Shown(NamedTuple):
    """What is kept of a photo's finding."""

    boxes: list[BoxRow]
    are_windows: bool
    picture: str  # the path of its pictures, without their endings; empty if none were drawn


def _box_rows(photo: str, found: Finding) -> list[BoxRow]:
    evidence, diseases = found.evidence, found.predictor.diseases
    corners, scores = evidence.boxes.round().astype(int).tolist(), evidence.scores.round(6).tolist()
    return [
        BoxRow(photo, x0, y0, x1, y1, score, diseases[shares.argmax()])
        for (x0, y0, x1, y1), score, shares in zip(corners, scores, evidence.box_shares, strict=True)
    ]


def _draw(folder: Path, number: int, found: Finding) -> str:
    """The names depend on the content, so that a page left open can never show another survey's pictures."""
    explanation = explain(found)
    name = f"{PICTURES}/{number}-{zlib.crc32(explanation.marked + explanation.close_up):08x}"
    (folder / f"{name}.jpg").write_bytes(explanation.marked)
    (folder / f"{name}_close.jpg").write_bytes(explanation.close_up)
    return name


def _urgency(row: Diagnosis) -> tuple[int, float]:
    """Disease first, the surest of it first; then what could not be settled; then the healthy."""
    if row.is_diseased:
        return 0, -(row.confidence or 0)
    return 1 if row.needs_review else 2, -(row.disease_score or 0)


def _write_page(
    out: Path, model: Model, rows: list[SurveyRow], pictures: list[str], plots: list[field_map.Plot], metres: float
) -> None:
    from leafscout.reporting.pages import write_page

    diagnosed = [row for row in rows if not row.error]
    visits = field_map.incidence_by_visit(diagnosed)
    largest = sorted(plots, key=lambda plot: -sum(map(len, plot.cells.values())))[:MAPS]
    order = sorted(range(len(rows)), key=lambda number: _urgency(rows[number]))
    write_page(
        out / "index.html",
        "survey.html",
        model=model,
        rows=rows,
        cards=[(rows[number], pictures[number]) for number in order],
        total=Incidence.of(diagnosed),
        diseases=Counter(row.diagnosis for row in rows if row.is_diseased).most_common(),
        visits=visits,
        timeline=field_map.timeline(visits),
        plots=sorted(largest, key=lambda plot: (plot.site, plot.visit)),
        more_plots=len(plots) - len(largest),
        unlocated=[row.photo for row in diagnosed if row.latitude is None],
        metres=metres,
        incidence=Incidence.of,
    )


def _write_files(
    model: Model, photos: Sequence[NewPhoto], request: Request, folder: Path, metres: float, page: bool
) -> list[SurveyRow]:
    if page:
        (folder / PICTURES).mkdir()

    def use(number: int, found: Finding) -> Shown:
        picture = _draw(folder, number, found) if page else ""
        return Shown(_box_rows(photos[number].name, found), found.predictor.boxes_are_windows, picture)

    diagnoses, pictures = [], []
    with (
        table_writer(folder / "windows.csv", BoxRow._fields) as write_window,
        table_writer(folder / "regions.csv", BoxRow._fields) as write_region,
    ):
        for diagnosis, shown in model.examine(photos, request, use):
            diagnoses.append(diagnosis)
            pictures.append(shown.picture if shown else "")
            if shown:
                write = write_window if shown.are_windows else write_region
                for box in shown.boxes:
                    write(box._asdict())
    rows = field_map.with_visits(diagnoses)
    write_table(folder / "diagnoses.csv", SURVEY_COLUMNS, map(vars, rows))
    located = [row for row in rows if row.latitude is not None]
    plots = field_map.plots(located, metres)
    write_json(folder / "map.geojson", field_map.points(located), indent=None)
    write_json(folder / "zones.geojson", field_map.zones(plots, metres), indent=None)
    if page:
        _write_page(folder, model, rows, pictures, plots, metres)
    return rows


def write_survey(
    model: Model, photos: Sequence[NewPhoto], request: Request, out: Path, metres: float, page: bool
) -> list[SurveyRow]:
    with survey_folder(out, page) as draft:
        return _write_files(model, photos, request, draft, metres, page)
