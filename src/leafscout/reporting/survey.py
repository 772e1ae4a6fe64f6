"""What `leafscout diagnose` writes: tables, maps, and a page with a picture of each photo's evidence."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.model import Model, Request
from leafscout.diagnosis.results import COLUMNS, Diagnosis, Finding
from leafscout.files import remove, replacing, write_json
from leafscout.photos.listing import PICTURES
from leafscout.photos.tables import table_writer, write_table
from leafscout.reporting import field_map
from leafscout.reporting.field_map import Incidence, SurveyRow
from leafscout.reporting.pictures import explain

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


class Boxes(NamedTuple):
    are_windows: bool
    rows: list[BoxRow]


def _boxes(photo: str, found: Finding) -> Boxes:
    evidence, diseases = found.evidence, found.predictor.diseases
    corners, scores = evidence.boxes.round().astype(int).tolist(), evidence.scores.round(6).tolist()
    rows = [
        BoxRow(photo, x0, y0, x1, y1, score, diseases[shares.argmax()])
        for (x0, y0, x1, y1), score, shares in zip(corners, scores, evidence.box_shares, strict=True)
    ]
    return Boxes(found.predictor.boxes_are_windows, rows)


def _urgency(row: Diagnosis) -> tuple[int, float]:
    """Disease first, the surest of it first; then what could not be settled; then the healthy."""
    if row.is_diseased:
        return 0, -(row.confidence or 0)
    return 1 if row.needs_review else 2, -(row.disease_score or 0)


def _write_page(out: Path, model: Model, rows: list[SurveyRow], plots: list[field_map.Plot], metres: float) -> None:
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
        cards=[(rows[number], f"{PICTURES}/{number}") for number in order],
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


def write_survey(
    model: Model, photos: Sequence[NewPhoto], request: Request, out: Path, metres: float, page: bool
) -> list[SurveyRow]:
    with ExitStack() as stack:
        pictures = stack.enter_context(replacing(out / PICTURES)) if page else None
        if pictures:
            pictures.mkdir()

        def use(number: int, found: Finding) -> Boxes:
            if pictures:
                explanation = explain(found)
                (pictures / f"{number}.jpg").write_bytes(explanation.marked)
                (pictures / f"{number}_close.jpg").write_bytes(explanation.close_up)
            return _boxes(photos[number].name, found)

        write_window = stack.enter_context(table_writer(out / "windows.csv", BoxRow._fields))
        write_region = stack.enter_context(table_writer(out / "regions.csv", BoxRow._fields))
        diagnoses = []
        for diagnosis, boxes in model.examine(photos, request, use):
            diagnoses.append(diagnosis)
            if boxes:
                write = write_window if boxes.are_windows else write_region
                for box in boxes.rows:
                    write(box._asdict())
        rows = field_map.with_visits(diagnoses)
        write_table(out / "diagnoses.csv", (*COLUMNS, "visit"), map(vars, rows))
    located = [row for row in rows if row.latitude is not None]
    plots = field_map.plots(located, metres)
    write_json(out / "map.geojson", field_map.points(located))
    write_json(out / "zones.geojson", field_map.zones(plots, metres))
    if page:
        _write_page(out, model, rows, plots, metres)
    elif (out / PICTURES).exists():  # an earlier run's page would now disagree with the tables
        remove(out / PICTURES)
        remove(out / "index.html")
    return rows
