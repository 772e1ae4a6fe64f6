"""Large inputs, all generated."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.bench import SCRATCH, Bench, command, rows_of
from leafscout.files import remove, write_text
from leafscout.params_file import params_text

NIGHT_PHOTOS = int(os.environ.get("NIGHT_PHOTOS", "1000"))
BRIEF = ["detector.max_steps=50", "validation={folds: 2, inner_fits: 0}"]


def check(bench: Bench) -> dict:
    """`leafscout check` on photos of 96 x 64 pixels."""
    rng, result, made = np.random.default_rng(0), {}, 0
    with tempfile.TemporaryDirectory() as name:
        for label in ("healthy", "rust"):
            Path(name, label).mkdir()
        for count in (10_000, 100_000):
            for number in range(made, count):
                pixels = cv2.resize(rng.integers(0, 256, (8, 12, 3), np.uint8), (96, 64), interpolation=cv2.INTER_CUBIC)
                cv2.imwrite(f"{name}/{('healthy', 'rust')[number % 2]}/{number}.jpg", pixels)
            made, result[count] = count, command(bench.work, "leafscout", "check", name)
    return result


def _gigabytes(*folders: Path) -> float:
    files = {
        (found := path.stat()).st_ino: found.st_size
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file()
    }
    return round(sum(files.values()) / 1e9, 2)


def write_pieces(bench: Bench, folder: Path, count: int, seed: int) -> None:
    """12 MP pieces of the canopies. They overlap, so they are for timing only."""
    rng, rows = np.random.default_rng(seed), rows_of(bench.canopies / "photos.csv")
    for index, row in enumerate(rows.itertuples()):
        pixels, mask = cv2.imread(row.photo), cv2.imread(row.annotation, 0)
        for number in range(index, count, len(rows)):
            x, y = rng.integers((2000, 1000))
            area = np.s_[y : y + 3000, x : x + 4000]
            (target := folder / ("diseased" if mask[area].any() else "healthy")).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(f"{target}/{seed}_{number}.jpg", pixels[area], [cv2.IMWRITE_JPEG_QUALITY, 94])
            cv2.imwrite(f"{target}/{seed}_{number}_mask.png", mask[area])


def night(bench: Bench) -> dict:
    """A night that adds 50 photos of 12 MP to NIGHT_PHOTOS, with all five methods.

    The run before it is there to fill each photo's cache and to make a champion, so its fits are cut short. No night
    can use an earlier night's fits.
    """
    remove(bench.work / "night")
    with tempfile.TemporaryDirectory() as name:
        write_pieces(bench, Path(name), NIGHT_PHOTOS, 0)
        root = bench.init("night", Path(name), [SCRATCH, *BRIEF])
    own = {"LEAFSCOUT_JOBS": str(root / ".leafscout" / "jobs")}
    command(root, "python", "flows/retrain.py", **own)
    write_text(root / "params.yaml", params_text("standard", [SCRATCH]))
    write_pieces(bench, root / "data" / "inbox" / "tonight", 50, 1)
    before, spent = _gigabytes(root), command(root, "python", "flows/retrain.py", **own)
    photos, after = _gigabytes(root / "data" / "raw"), _gigabytes(root)
    derived = after - 2 * photos - _gigabytes(root / "data" / "taken")  # DVC's cache holds the photos too
    return spent | {"photos_gb": photos, "derived_gb": round(derived, 2), "added_gb": round(after - before, 2)}
