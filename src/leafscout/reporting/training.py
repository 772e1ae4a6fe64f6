"""The training report: one file that works offline."""

from collections import defaultdict
from typing import Any

from leafscout.files import read_json
from leafscout.methods.extraction import load_shards
from leafscout.methods.study import Study
from leafscout.patches.shards import read_column, unpack
from leafscout.photos.decoding import decode
from leafscout.photos.record import HEALTHY, Photo
from leafscout.reporting.pages import write_page
from leafscout.reporting.pictures import PREDICTED, TRUE, WIDTH, draw_boxes, inline, preview

PATCHES = 8  # of each label


def _sample_patches(study: Study, photos: list[Photo]) -> dict[str, list[str]]:
    shards = load_shards(study)
    samples: dict[str, list[str]] = defaultdict(list)
    for photo in photos:
        if photo.name in shards and len(samples[photo.label]) < PATCHES:
            rows = zip(read_column(shards[photo.name], "image"), read_column(shards[photo.name], "label"), strict=True)
            images = [image for image, label in rows if label == photo.label][:2]
            samples[photo.label] += [inline(preview(unpack(image), 160)) for image in images]
    return {label: samples[label][:PATCHES] for label in sorted(samples, key=lambda label: (label != HEALTHY, label))}


def _drawn(mistake: dict[str, Any], photo: Photo) -> dict[str, Any]:
    size_wh = photo.picture.size_wh
    canvas = preview(decode(photo.picture.file.path, min(1, WIDTH / max(size_wh))))
    draw_boxes(canvas, size_wh, [region.xyxy for region in photo.regions], TRUE)
    draw_boxes(canvas, size_wh, mistake["boxes"] if mistake["diagnosis"] != HEALTHY else (), PREDICTED)
    return mistake | {"label": photo.label, "picture": inline(canvas)}


def write_training_report(study: Study) -> None:
    results, named = read_json(study.workspace.reports / "results.json"), {p.name: p for p in study.photos}
    for name, photos in study.crops().items():
        crop = results["crops"][name]
        lead = crop["methods"].get(crop["default"])
        # With one field, leave-one-out scores every photo, where the hold-out scores a quarter of them.
        if crop["default"] == "patches" and crop["scheme"] == "within_field" and "patch_study" in crop:
            lead = crop["patch_study"]
        crop["lead"] = lead
        crop["patches"] = _sample_patches(study, photos)
        crop["mistakes"] = [_drawn(mistake, named[mistake["photo"]]) for mistake in (lead or {}).get("mistakes", ())]
    write_page(study.workspace.reports / "index.html", "training.html", **results)
