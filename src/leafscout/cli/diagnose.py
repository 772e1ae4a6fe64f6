"""`diagnose`, the command that a kit has too."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import leafscout
from leafscout.cli.options import Crop, MethodName, ModelRef
from leafscout.console import say


def diagnose(
    paths: Annotated[list[Path], Argument(help="Photos, folders or tables.")],
    out: Annotated[Path, Option(help="The folder for the results.")],
    method: MethodName = None,
    model: ModelRef = None,
    crop: Crop = None,
    sensitivity: Annotated[float | None, Option(help="The share of diseased photos to find, such as 0.98.")] = None,
    cell: Annotated[float, Option(min=0.5, max=10_000, help="The side of a treatment zone, in metres.")] = 10,
    by: Annotated[str | None, Option(metavar="COLUMN,...", help="Also write summary.csv, by these columns.")] = None,
    report: Annotated[bool, Option(help="Draw the pictures and the page.")] = True,
) -> None:
    """Diagnose photos. Exits 1 if any could not be read; each of those has a row with its error."""
    from leafscout.diagnosis.decision import threshold_for
    from leafscout.diagnosis.inputs import new_photos
    from leafscout.diagnosis.model import Request
    from leafscout.reporting.survey import SurveyOptions, write_survey
    from leafscout.reporting.trial import columns_asked

    loaded = leafscout.load(model)
    request = Request(method, crop, sensitivity)
    photos = new_photos(paths)
    options = SurveyOptions(cell, report, () if by is None else columns_asked(by, photos))
    say(f"Model: {loaded.name}{', trained on synthetic photos' if loaded.bundle.synthetic else ''}")
    if sensitivity is not None:
        for name in sorted({photo.crop for photo in photos}):
            rule = loaded.predictor(request, name).rule
            threshold, alarms = threshold_for(rule, sensitivity)
            say(
                f"Finding {sensitivity:.0%} of {len(rule.diseased_scores)} diseased out-of-fold photos takes a "
                f"threshold of {threshold:.3g}, not {rule.threshold:.3g}: "
                f"false alarms on {alarms:.0%} of the healthy ones."
            )
    rows = write_survey(loaded, photos, request, out, options)
    failed = [row for row in rows if row.error]
    for row in failed[:20]:
        say(f"{row.photo}: {row.error}")
    found = Counter(row.diagnosis or "not diagnosed" for row in rows)
    print(f"{len(rows)} photos: {', '.join(f'{count} {name}' for name, count in found.most_common())}")
    doubtful = sum(row.needs_review for row in rows)
    print(f"{doubtful} need review. See {out / ('index.html' if report else 'diagnoses.csv')}")
    if options.by:
        print(f"Results by {', '.join(options.by)}: {out / 'summary.csv'}")
        if undated := sum(not row.taken for row in rows):
            say(f"{undated} photos have no date, so they are in no progress curve. A `taken` column gives them one.")
    raise Exit(int(bool(failed)))
