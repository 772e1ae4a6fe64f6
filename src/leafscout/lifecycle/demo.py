"""A synthetic field to try the pipeline on: leaf canopies over soil, with two diseases and exact masks; and a trial."""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from leafscout.files import replacing
from leafscout.photos.record import HEALTHY, SYNTHETIC_CAMERA
from leafscout.photos.tables import write_table

WIDTH, HEIGHT = 768, 512
LABELS = (HEALTHY, "blight", "rust")
# Each field's soil, leaves and latitude.
FIELDS = {"north": ((112, 86, 62), (66, 124, 52), 42.8010), "south": ((92, 78, 66), (80, 132, 62), 42.8000)}
LEAF, LESION = 128, 255  # in a mask
LABEL_MAP = (
    f"background:0,0,0::\nleaf:{LEAF},{LEAF},{LEAF}::\nsymptom:{LESION},{LESION},{LESION}::\n"  # as CVAT writes it
)
VISITS = ("2026-06-01", "2026-06-15", "2026-06-29")
LESIONS_BY_VISIT = {"susceptible": (1, 2, 4), "resistant": (0, 0.5, 1)}  # of each variety, on average
PLOTS, PLANTS = 2, 3  # of each variety, and in each plot


def _grain(rng: np.random.Generator, cell: int, strength: float) -> np.ndarray:
    noise = rng.normal(0, strength, (HEIGHT // cell + 1, WIDTH // cell + 1)).astype(np.float32)
    return cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)[..., None]


def _leaf(
    canvas: np.ndarray, mask: np.ndarray, centre: np.ndarray, green: np.ndarray, rng: np.random.Generator
) -> None:
    length, angle = rng.uniform(50, 75), rng.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle)]) * length
    across, steps = along[::-1] * (-0.55, 0.55), np.linspace(-1, 1, 21)[:, None]
    edge = (1 - steps**2) * (1 - 0.25 * steps) * across
    outline = np.r_[centre + steps * along + edge, (centre + steps * along - edge)[::-1]].astype(np.int32)
    cv2.fillPoly(canvas, [outline + 4], (green * 0.35).tolist(), cv2.LINE_AA)
    cv2.fillPoly(canvas, [outline], green.tolist(), cv2.LINE_AA)
    cv2.fillPoly(mask, [outline], LEAF)
    veins = [[centre - along, centre + 0.9 * along]]
    veins += [
        [centre + t * along, centre + (t + 0.3) * along + s * across] for t in (-0.6, -0.25, 0.1) for s in (-0.7, 0.7)
    ]
    cv2.polylines(canvas, np.array(veins, np.int32), False, (green * 1.3).tolist(), 1, cv2.LINE_AA)


def _lesion(canvas: np.ndarray, mask: np.ndarray, centre: np.ndarray, label: str, rng: np.random.Generator) -> None:
    radius = rng.uniform(14, 22)
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    rim = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.8, 1.15, (14, 1)) * radius
    rings = {
        "blight": ((1, (158, 156, 62)), (0.8, (52, 38, 30)), (0.35, (120, 104, 92))),
        "rust": ((1, (196, 168, 50)),),
    }
    for share, colour in rings[label]:
        cv2.fillPoly(canvas, [(centre + rim * share).astype(np.int32)], colour, cv2.LINE_AA)
    for spot in rng.uniform(-0.6, 0.6, (14 * (label == "rust"), 2)):
        cv2.circle(canvas, (centre + spot * radius).astype(int).tolist(), 3, (222, 104, 22), -1, cv2.LINE_AA)
    cv2.fillPoly(mask, [(centre + rim).astype(np.int32)], LESION)


def canopy(field: str, label: str, rng: np.random.Generator, lesions: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A photo and its mask. By default, a diseased one has two to four lesions."""
    soil, green, _ = FIELDS[field]
    canvas = (np.array(soil) * (1 + _grain(rng, 3, 0.1) + _grain(rng, 24, 0.1))).clip(0, 255).astype(np.uint8)
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for depth in np.linspace(0.6, 1.1, 70):
        _leaf(canvas, mask, rng.uniform(0, (WIDTH, HEIGHT)), np.array(green) * depth * rng.uniform(0.9, 1.1, 3), rng)
    centres = rng.uniform(40, (WIDTH - 40, HEIGHT - 40), (lesions or rng.integers(2, 5), 2))
    for centre in centres:
        _leaf(canvas, mask, centre, np.array(green) * rng.uniform(1.0, 1.2), rng)
    for centre in centres if label != HEALTHY else ():
        _lesion(canvas, mask, centre, label, rng)
    light = rng.uniform(0.9, 1.1) + _grain(rng, 2, 0.025) + _grain(rng, 128, 0.06)
    return (canvas * light).clip(0, 255).astype(np.uint8), mask


def _exif(field: str, label: str, rng: np.random.Generator) -> Image.Exif:
    """Disease lies at the east end of each field, so that the map has something to show."""
    exif, gps = Image.Exif(), ExifTags.GPS
    exif[ExifTags.Base.Model], exif[ExifTags.Base.DateTime] = SYNTHETIC_CAMERA, "2026:06:15 09:00:00"
    north = FIELDS[field][2] + rng.uniform(0, 0.0004)
    west = 2.6 - rng.uniform(0, 0.0005) - 0.0004 * (label != HEALTHY)
    exif[ExifTags.IFD.GPSInfo] = {
        gps.GPSLatitudeRef: "N",
        gps.GPSLatitude: (int(north), 0, north % 1 * 3600),
        gps.GPSLongitudeRef: "W",
        gps.GPSLongitude: (int(west), 0, west % 1 * 3600),
    }
    return exif


def write_demo(folder: Path, each: int = 8, seed: int = 0, fields: Sequence[str] = tuple(FIELDS)) -> None:
    """`each` photos of every label in every field."""
    rng, rows = np.random.default_rng(seed), []
    for field in fields:
        for label in LABELS:
            for number in range(each):
                name = f"{field}/{label}/{seed}_{number}"
                row = {"photo": f"{name}.jpg", "label": label, "annotation": f"{name}_mask.png", "field": field}
                (folder / field / label).mkdir(parents=True, exist_ok=True)
                pixels, mask = canopy(field, label, rng)
                Image.fromarray(pixels).save(folder / row["photo"], quality=92, exif=_exif(field, label, rng))
                Image.fromarray(mask).save(folder / row["annotation"])
                rows.append(row)
    write_table(folder / "photos.csv", ("photo", "label", "annotation", "field"), rows)
    (folder / "labelmap.txt").write_text(LABEL_MAP)


def write_trial(folder: Path, seed: int = 2) -> None:
    """Rust on two varieties over three visits, with trial.csv, whose `severity` is the true one."""
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for plot, variety in enumerate(list(LESIONS_BY_VISIT) * PLOTS, 1):
        for (taken, usual), plant in product(zip(VISITS, LESIONS_BY_VISIT[variety], strict=True), range(1, PLANTS + 1)):
            lesions = int(usual + rng.random()) if usual < 1 else int(usual - (rng.random() < 0.3))
            pixels, mask = canopy("north", "rust" if lesions else HEALTHY, rng, lesions)
            exif = Image.Exif()
            exif[ExifTags.Base.Model] = SYNTHETIC_CAMERA
            name = f"{taken}_plot{plot}_plant{plant}.jpg"
            Image.fromarray(pixels).save(folder / name, quality=92, exif=exif)
            severity = round(100 * np.count_nonzero(mask == LESION) / np.count_nonzero(mask), 2)
            place = {"latitude": 42.801, "longitude": round(-2.6 + 0.00015 * plot, 5)}
            row = {"photo": name, "plot": plot, "variety": variety, "plant": plant, "taken": taken}
            rows.append(row | place | {"severity": severity})
    write_table(folder / "trial.csv", list(rows[0]), rows)


def _write_field() -> None:
    raw = Path("data/raw")
    if not any(raw.glob("*")):
        with replacing(raw) as draft:
            write_demo(draft)


if __name__ == "__main__":
    # For `make run`: the field, or with a folder's name, the trial.
    if len(sys.argv) > 1:
        write_trial(Path(sys.argv[1]))
    else:
        _write_field()
