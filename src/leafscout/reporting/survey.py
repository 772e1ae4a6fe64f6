"""What `leafscout diagnose` writes: tables, maps, and a page with a picture of each photo's evidence."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from leafscout.diagnosis.model import COLUMNS, Finding, Model, Request
from leafscout.files import remove, replacing, write_json
from leafscout.photos.listing import PICTURES, Entry
from leafscout.photos.tables import table_writer, write_table
from leafscout.reporting import field_map
from leafscout.reporting.field_map import Row, grouped, incidence, is_diseased

BOX_COLUMNS = ("photo", "x0", "y0", "x1", "y1", "disease_score", "disease")
MAPS = 12  # on the page; zones.geojson has them all


def _box_rows(found: Finding) -> list[dict[str, Any]]:
    evidence, diseases = found.evidence, found.method.diseases
    boxes, scores = evidence.boxes.round().astype(int).tolist(), evidence.scores.round(6).tolist()
    return [
        dict(zip(BOX_COLUMNS[1:], (*box, score, diseases[shares.argmax()]), strict=True))
        for box, score, shares in zip(boxes, scores, evidence.box_shares, strict=True)
    ]


def _urgency(row: Row) -> tuple[int, float]:
    """Disease first, the surest of it first; then what could not be settled; then the healthy."""
    if is_diseased(row):
        return 0, -row["confidence"]
    return 1 if row["needs_review"] else 2, -(row["disease_score"] or 0)


def _write_page(out: Path, model: Model, rows: list[Row], plots: list[field_map.Plot], metres: float) -> None:
    from leafscout.reporting.pages import write_page

    diagnosed = [row for row in rows if not row["error"]]
    visits = {name: incidence(found) for name, found in grouped(diagnosed, "visit").items()}
    largest = sorted(plots, key=lambda plot: -sum(map(len, plot.cells.values())))[:MAPS]
    write_page(
        out / "index.html",
        "survey.html",
        model=model,
        rows=sorted((row | {"picture": f"{PICTURES}/{number}"} for number, row in enumerate(rows)), key=_urgency),
        total=incidence(diagnosed),
        diseases=Counter(row["diagnosis"] for row in rows if is_diseased(row)).most_common(),
        visits=visits,
        timeline=field_map.timeline(visits),
        plots=sorted(largest, key=lambda plot: (plot.site, plot.visit)),
        more_plots=len(plots) - len(largest),
        unlocated=[row["photo"] for row in diagnosed if row["latitude"] is None],
        metres=metres,
        incidence=incidence,
    )


def write_survey(
    model: Model, entries: Sequence[Entry], request: Request, out: Path, metres: float, page: bool
) -> list[Row]:
    rows = []
    with ExitStack() as stack:
        pictures = stack.enter_context(replacing(out / PICTURES)) if page else None
        if pictures:
            from leafscout.reporting.pictures import explain

            pictures.mkdir()

        def use(number: int, found: Finding) -> list[dict[str, Any]]:
            if pictures:
                for ending, picture in zip(("", "_close"), explain(found), strict=True):
                    (pictures / f"{number}{ending}.jpg").write_bytes(picture)
            return _box_rows(found)

        windows, regions = (
            stack.enter_context(table_writer(out / f"{n}.csv", BOX_COLUMNS)) for n in ("windows", "regions")
        )
        for row, boxes in model.examine(entries, request, use):
            rows.append(row)
            for box in boxes or ():
                (windows if row["method"] == "patches" else regions)(box | {"photo": row["photo"]})
        field_map.name_visits(rows)
        write_table(out / "diagnoses.csv", (*COLUMNS, "visit"), rows)
    located = [row for row in rows if row["latitude"] is not None]
    plots = field_map.plots(located, metres)
    write_json(out / "map.geojson", field_map.points(located))
    write_json(out / "zones.geojson", field_map.zones(plots, metres))
    if page:
        _write_page(out, model, rows, plots, metres)
    elif (out / PICTURES).exists():  # an earlier run's page would now disagree with the tables
        remove(out / PICTURES)
        remove(out / "index.html")
    return rows
