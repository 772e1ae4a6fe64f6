"""One labelled set, written as each tool would write it."""

import json
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from PIL import Image

from tests.making import box_mask, labelme, save, texture, write

WIDTH, HEIGHT = 120, 80
CLASSES = ("healthy", "rust", "锈病")
COLOURS = {"healthy": (0, 200, 0), "rust": (250, 50, 83), "锈病": (51, 221, 255)}


@dataclass(frozen=True)
class Shot:
    seed: int
    label: str
    box: tuple[int, int, int, int]  # around the lesion, or around the leaf of a healthy one
    field: str
    is_test: bool
    name: str = ""  # within the layout

    @property
    def stem(self):
        return self.name.rpartition(".")[0]

    @property
    def is_healthy(self):
        return self.label == "healthy"


def studio_rle(inside):
    """Label Studio's packing of a brush stroke, with every run as one repeated value."""
    values = np.repeat(inside.ravel().astype(int) * 255, 4).tolist()
    bits = f"{len(values):032b}{7:05b}" + "".join(f"{size - 1:04b}" for size in (3, 4, 8, 16))
    for value, run in groupby(values):
        bits += f"111{len(list(run)) - 1:016b}{value:08b}"
    bits += "0" * (-len(bits) % 8)
    return [int(bits[start : start + 8], 2) for start in range(0, len(bits), 8)]


def studio_task(name, *results):
    return {"data": {"image": name}, "annotations": [{"result": list(results)}]}


def studio_choice(question, answer, **more):
    return {"type": "choices", "from_name": question, "value": {"choices": [answer]}, **more}


def studio_region(kind, name, **value):
    sizes = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": "r1", "type": kind, "value": {kind: [name], **value}, **sizes}


def studio_box(name, box):
    x, y, right, bottom = np.divide(box, (WIDTH, HEIGHT) * 2) * 100
    return studio_region("rectanglelabels", name, x=x, y=y, width=right - x, height=bottom - y)


def coco(named_boxes):
    """From each file's name, its label and its box."""
    return {
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES)],
        "images": [{"id": number, "file_name": name} for number, (name, _, _) in enumerate(named_boxes)],
        "annotations": [
            {"image_id": number, "category_id": CLASSES.index(label), "bbox": [x, y, right - x, bottom - y]}
            for number, (_, label, (x, y, right, bottom)) in enumerate(named_boxes)
        ],
    }


def cvat(contents):
    images = "".join(f'<image name="{name}">{content}</image>' for name, content in contents.items())
    return f"<annotations>{images}</annotations>"


def cvat_box(name, box, inside=""):
    return '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}">{}</box>'.format(name, *box, inside)


def voc(name, box):
    edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    return f"<annotation><object><name>{name}</name><bndbox>{edges}</bndbox></object></annotation>"


def yolo_row(number, box):
    x, y, right, bottom = np.divide(box, (WIDTH, HEIGHT) * 2)
    return f"{number} {(x + right) / 2} {(y + bottom) / 2} {right - x} {bottom - y}\n"


def as_labelme(root, shots):
    for shot in shots:
        write(root / f"{shot.stem}.json", labelme((shot.label, "rectangle", [shot.box[:2], shot.box[2:]])))


def as_labelme_flags(root, shots):
    for shot in shots:
        shapes = [] if shot.is_healthy else [("lesion", "rectangle", [shot.box[:2], shot.box[2:]])]
        write(root / f"{shot.stem}.json", labelme(*shapes, flags={name: name == shot.label for name in CLASSES}))


def as_voc(root, shots):
    for shot in shots:
        write(root / "Annotations" / f"{shot.stem}.xml", voc(shot.label, shot.box))


def as_yolo(root, shots):
    write(root / "config" / "leaves.yaml", {"names": CLASSES})
    for shot in shots:
        write(root / "labels" / f"{shot.stem}.txt", yolo_row(CLASSES.index(shot.label), shot.box))


def as_coco(root, shots):
    write(root / "annotations" / "all.json", coco([(shot.name, shot.label, shot.box) for shot in shots]))


def as_coco_by_folder(root, shots):
    for folder in {(root / shot.name).parent for shot in shots}:
        inside = [shot for shot in shots if (root / shot.name).parent == folder]
        write(folder / "_annotations.coco.json", coco([(s.name.split("/")[-1], s.label, s.box) for s in inside]))


def as_cvat_attributes(root, shots):
    boxes = {s.name: cvat_box("leaf", s.box, f'<attribute name="disease">{s.label}</attribute>') for s in shots}
    write(root / "annotations.xml", cvat(boxes))


def as_studio_choices(root, shots):
    tasks = []
    for shot in shots:
        results = [studio_choice("quality", "blurry"), studio_choice("choice", shot.label)]
        tasks.append(studio_task(shot.name, *results, *[studio_box("Lesion", shot.box)] * (not shot.is_healthy)))
    write(root / "project.json", tasks)


def as_studio_brushes(root, shots):
    strokes = [studio_region("brushlabels", shot.label, rle=studio_rle(box_mask(shot.box, 1))) for shot in shots]
    names = [f"/data/local-files/?d=D:/survey/{shot.name}" for shot in shots]
    write(root / "project.json", list(map(studio_task, names, strokes)))


def as_cvat_masks(root, shots):
    rows = [f"{name}:{','.join(map(str, colour))}::" for name, colour in {"background": (0, 0, 0), **COLOURS}.items()]
    write(root / "labelmap.txt", "\n".join(["# label:color_rgb:parts:actions", *rows]))
    for shot in shots:
        save(root / "SegmentationClass" / f"{shot.stem}.png", box_mask(shot.box, COLOURS[shot.label]))


def as_roboflow_masks(root, shots):
    rows = [f"{number}, {name}" for number, name in enumerate(("background", *CLASSES))]
    for shot in shots:
        mask = save(root / f"{shot.stem}_mask.png", box_mask(shot.box, 1 + CLASSES.index(shot.label)))
        write(mask.with_name("_classes.csv"), "\n".join(["Pixel Value, Class", *rows]))


def _masks(name, pixels):
    def write_masks(root, shots):
        for shot in shots:
            if not shot.is_healthy:
                save(root / name.format(shot.stem), pixels(shot.box))

    return write_masks


def as_table(root, shots):
    _masks("truth/{}.png", box_mask)(root, shots)
    rows = ["image_id;Label;field;split;annotation"]
    for shot in shots:
        mask = "NA" if shot.is_healthy else f"truth/{shot.stem}.png"
        path = "C:\\survey\\" + shot.stem.replace("/", "\\")
        rows.append(f"{path};{shot.label};{shot.field};{'Testing' * shot.is_test};{mask}")
    write(root / "photos.csv", "\n".join(rows))


# These name the disease themselves.
EXPORTS = (
    *(as_labelme, as_labelme_flags, as_voc, as_yolo, as_coco, as_coco_by_folder, as_cvat_attributes),
    *(as_studio_choices, as_studio_brushes, as_cvat_masks, as_roboflow_masks, as_table),
)
# These need a folder for each label.
MASKS = {
    "beside": _masks("{}.png", box_mask),
    "jpeg": _masks("{}_mask.jpg", box_mask),
    "any folder": _masks("expert two/{}.png", lambda box: box_mask(box, 1)),
    "clear layer": _masks("{}-seg.png", lambda box: box_mask(box, (255, 0, 0, 110))),
    "inverted": _masks("GT/{}.bmp", lambda box: ~box_mask(box)),
}
HELPERS = ("leaves.yaml", "labelmap.txt", "_classes.csv", "photos.csv")
STRAYS = {
    "notes.txt": lambda path: write(path, "Sprayed on 3 June."),
    "scripts/settings.json": lambda path: write(path, json.dumps({"seed": 1})),
    "clip.mp4": lambda path: write(path, "x"),
    "$RECYCLE.BIN/": lambda path: save(path / "S-1" / "0.jpg"),
    ".thumbnails/": lambda path: save(path / "0.jpg"),
}


def write_photos(root, shots):
    for shot in shots:
        save(root / shot.name, Image.fromarray(texture(shot.seed)), format="JPEG")
