"""What `leafscout diagnose` writes: tables, maps, and a page with a picture of each photo's evidence."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.model import Model, Request
from leafscout.diagnosis.results import Diagnosis, Finding, carried_columns
from leafscout.files import write_json
from leafscout.photos.inventory import MASKS, PICTURES
from leafscout.photos.tables import table_writer, write_table
from leafscout.reporting import field_map, trial
from leafscout.reporting.field_map import Incidence
from leafscout.reporting.pictures import explain, mask_png
from leafscout.reporting.progress import progress_charts
from leafscout.reporting.survey_folder import SUMMARY, SURVEY_COLUMNS, TABLE, survey_folder
from leafscout.reporting.visits import SurveyRow, with_visits

MAPS = 12  # on the page; zones.geojson has them all


@dataclass(frozen=True)
class SurveyOptions:
    metres: float  # the side of a treatment zone
    page: bool
    by: Sequence[str] = ()  # the columns that summary.csv groups the photos by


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
    mask: str | None  # its path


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


def _write_mask(folder: Path, number: int, photo: str, found: Finding) -> str | None:
    if not (found.amount and found.amount.severity_of):
        return None
    stem = re.sub(r"[^\w.-]", "_", PurePosixPath(photo).stem)[:50]
    name = f"{MASKS}/{number + 1}_{stem}.png"
    (folder / MASKS).mkdir(exist_ok=True)
    (folder / name).write_bytes(mask_png(found.amount, found.photo.size_wh))
    return name


def _urgency(row: Diagnosis) -> tuple[float, ...]:
    """Disease first, the worst and then the surest of it first; then what could not be settled; then the healthy."""
    if row.is_diseased:
        return 0, -(row.severity or 0), -(row.lesions or 0), -(row.confidence or 0)
    return 1 if row.needs_review else 2, -(row.disease_score or 0)


def _write_page(
    out: Path,
    model: Model,
    rows: list[SurveyRow],
    pictures: list[str],
    plots: list[field_map.Plot],
    groups: list[trial.Group],
    metres: float,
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
        groups=groups,
        progress=progress_charts(groups),
    )


def _diagnose(
    model: Model, photos: Sequence[NewPhoto], request: Request, folder: Path, options: SurveyOptions
) -> tuple[list[SurveyRow], list[str]]:
    """Writes what there is of each photo, and gives its row and its pictures' path."""

    def use(number: int, found: Finding) -> Shown:
        name, picture = photos[number].name, _draw(folder, number, found) if options.page else ""
        mask = _write_mask(folder, number, name, found)
        return Shown(_box_rows(name, found), found.predictor.boxes_are_windows, picture, mask)

    diagnoses, pictures, masks = [], [], []
    with (
        table_writer(folder / "windows.csv", BoxRow._fields) as write_window,
        table_writer(folder / "regions.csv", BoxRow._fields) as write_region,
    ):
        for diagnosis, shown in model.examine(photos, request, use):
            diagnoses.append(diagnosis)
            pictures.append(shown.picture if shown else "")
            masks.append(shown.mask if shown else None)
            if shown:
                write = write_window if shown.are_windows else write_region
                for box in shown.boxes:
                    write(box._asdict())
    rows = with_visits(diagnoses, [trial.subject_of(row, options.by) for row in diagnoses if options.by])
    return [replace(row, mask=mask) for row, mask in zip(rows, masks, strict=True)], pictures


def write_survey(
    model: Model, photos: Sequence[NewPhoto], request: Request, out: Path, options: SurveyOptions
) -> list[SurveyRow]:
    with survey_folder(out, options.page, summary=bool(options.by)) as folder:
        if options.page:
            (folder / PICTURES).mkdir()
        rows, pictures = _diagnose(model, photos, request, folder, options)
        write_table(folder / TABLE, [*SURVEY_COLUMNS, *carried_columns(rows)], (row.cells for row in rows))
        groups = trial.groups_of(rows, options.by) if options.by else []
        if summary := trial.summary_rows(groups):
            write_table(folder / SUMMARY, list(summary[0]), summary)
        located = [row for row in rows if row.latitude is not None]
        plots = field_map.plots(located, options.metres)
        write_json(folder / "map.geojson", field_map.points(located), indent=None)
        write_json(folder / "zones.geojson", field_map.zones(plots, options.metres), indent=None)
        if options.page:
            _write_page(folder, model, rows, pictures, plots, groups, options.metres)
        return rows
