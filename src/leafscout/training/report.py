"""The training report: one file that works offline."""

from collections.abc import Sequence

import numpy as np

from leafscout.diagnosis.bundle import bundle_digest
from leafscout.diagnosis.marking import PREDICTED, TRUE, WIDTH, draw_boxes, preview
from leafscout.photos.decoding import decode
from leafscout.photos.record import HEALTHY, Photo
from leafscout.reporting.pages import write_page
from leafscout.reporting.pictures import inline
from leafscout.training.context import TrainingContext
from leafscout.training.examples.shards import unpack
from leafscout.training.methods.base import Method
from leafscout.training.results import read_results
from leafscout.training.validation.summary import Mistake

EXAMPLE_WIDTH = 160
SHOWN_SUSPECTS = 12


def _examples(context: TrainingContext, crop: str, method: Method) -> dict[str, list[str]]:
    examples = method.examples(context, crop)
    labels = sorted(examples, key=lambda label: (label != HEALTHY, label))
    return {label: [inline(preview(unpack(image), EXAMPLE_WIDTH)) for image in examples[label]] for label in labels}


def _small(photo: Photo) -> np.ndarray:
    return preview(decode(photo.picture.file.path, min(1, WIDTH / max(photo.picture.size_wh))))


def _drawn(mistake: Mistake, photo: Photo) -> str:
    size_wh, canvas = photo.picture.size_wh, _small(photo)
    draw_boxes(canvas, size_wh, [region.xyxy for region in photo.regions], TRUE)
    if mistake.verdict.diagnosis != HEALTHY:
        draw_boxes(canvas, size_wh, mistake.boxes, PREDICTED)
    return inline(canvas)


def write_training_report(context: TrainingContext, methods: Sequence[Method]) -> None:
    results, examples, pictures, suspects = read_results(context.layout.results), {}, {}, {}
    for name, crop in results.crops.items():
        running = [method for method in methods if method.name in crop.settings]
        examples[name] = {method.name: _examples(context, name, method) for method in running}
        for mistake in crop.lead.mistakes if crop.lead else ():
            pictures[mistake.photo] = _drawn(mistake, context.named[mistake.photo])
        for suspect in crop.suspects.listed[:SHOWN_SUSPECTS]:
            suspects[suspect.photo] = inline(_small(context.named[suspect.photo]))
    page = context.layout.reports / "index.html"
    model = bundle_digest(context.layout.models)
    shown = {"examples": examples, "pictures": pictures, "suspect_pictures": suspects}
    write_page(page, "training.html", model=model, results=results, photos=context.named, **shown)
