"""Severity and counts on the real sets, with `standard`: scores over three seeds, times, and YOLO with SAHI."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np

import leafscout
from benchmarks import peers
from benchmarks.bench import COFFEE, SCRATCH, Bench, command, seconds
from benchmarks.speed import per_photo, standard
from leafscout.diagnosis.amounts import Amount
from leafscout.diagnosis.results import BEYOND_RANGE
from leafscout.files import remove, write_text
from leafscout.params_file import params_text
from leafscout.photos.catalog import read_catalog
from leafscout.training.context import by_crop
from leafscout.training.networks.tasks import DetectorTask
from leafscout.training.networks.yolo.dataset import write_tiles
from leafscout.training.results import read_results
from leafscout.training.subprocesses import PYTORCH, in_new_process
from leafscout.training.validation.agreement import agreement_of
from leafscout.training.validation.splits import inner_splits, pinned
from leafscout.training.validation.truths import compare

ALONE, LEAF = "methods=[lesions]", "masks.plant=[0,176,0]"
SETS = {
    "soy": [ALONE],
    "mild": [ALONE, COFFEE, LEAF],
    "coffee": [ALONE, COFFEE, LEAF],
    "whitefly": [ALONE],
    "canopy": [ALONE],
    "strawberry": [ALONE],
}
ONE_SEED = ("canopy", "strawberry")
SHOWN = ("severity_ccc", "severity_bias", "iou", "count_f1", "count_ccc", "count_bias")
PEER_SIDES = (1024, 1536)  # of a whitefly photo, for YOLO; its inner split chooses


def _workspace(bench: Bench, name: str, seed: int = 0) -> Path:
    root = bench.init(f"{name}_amounts", bench.sets()[name][0], SETS[name])
    write_text(root / "params.yaml", params_text("standard", [*SETS[name], f"seed={seed}"]))
    command(root, "dvc", "repro", "evaluate")
    return root


def _on_severe_leaves(bench: Bench, root: Path) -> dict:
    """A model of mild leaves on coffee's test side, less any photos that it was trained on."""
    table = bench.data / "coffee" / "test.csv"
    words = [Path(sys.executable).with_name("leafscout"), "evaluate", table, "--json"]
    scores = json.loads(subprocess.run(words, cwd=root, capture_output=True, check=True).stdout)["scores"]
    flagged = sum(BEYOND_RANGE in (row.review_reason or "") for row in leafscout.load(root).rows(table))
    return {f"severe_{key}": scores[key] for key in SHOWN[:3]} | {"severe_flagged": flagged}


def scores(bench: Bench) -> dict:
    result = {}
    for name in bench.only or SETS:
        seeds = []
        for seed in range(1 if name in ONE_SEED else 3):
            root = _workspace(bench, name, seed)
            crop = read_results(root / "reports" / "results.json").crops[""]
            found = {key: value for key, value in crop.amounts.held_out.scores.items() if key in SHOWN}
            found |= {key: crop.lead.scores[key] for key in ("found", "cleared")}
            seeds.append(found | (_on_severe_leaves(bench, root) if name == "mild" else {}))
            print(name, seed, seeds[-1], crop.settings["lesions"], file=sys.stderr)
        result[name] = {key: [one[key] for one in seeds] for key in seeds[0]}
        result[name] |= {f"mean_{key}": round(fmean(values), 4) for key, values in result[name].items()}
    return result


def times(bench: Bench) -> dict:
    """Training from raw photos and an empty cache; then seconds a photo, with and without the mask's file."""
    remove(bench.work / "timed")
    root = bench.init("timed", bench.data / "coffee" / "small22.csv", SETS["mild"])
    result = {"22 photos": command(root, "dvc", "repro", LEAFSCOUT_JOBS=str(root / ".leafscout" / "jobs"))}
    leaves, canopies = (
        sorted((bench.data / "coffee" / "images").glob("*.jpg")),
        sorted(bench.test_canopies.glob("*.jpg")),
    )
    for name, (folder, photos) in {"2 MP": (root, leaves), "24 MP": (_workspace(bench, "canopy"), canopies)}.items():
        model = leafscout.load(folder)
        model.rows(photos[:2])
        in_memory = seconds(lambda model=model, photos=photos: model.rows(photos)) / len(photos)
        result[name] = {"rows": round(in_memory, 3), "diagnose": per_photo(folder, photos, "lesions")}
    return result


def _counted(photos: list, found: list[np.ndarray], cut: float) -> dict:
    """Scored as `lesions` is. Each row of `found` is xyxy and a confidence."""
    amounts = {
        photo.name: compare(photo, Amount(rows[rows[:, 4] >= cut, :4]))
        for photo, rows in zip(photos, found, strict=True)
    }
    return agreement_of(amounts, None, {photo.name: photo for photo in photos}).scores


def counting_peer(bench: Bench) -> dict:
    """YOLO11n from scratch with SAHI on the whiteflies. Each scale gets the time that all of `dvc repro` took."""
    table, params = bench.sets()["whitefly"][0], standard(SCRATCH)
    remove(bench.work / "counted")
    root = bench.init("counted", table, SETS["whitefly"])
    ours = command(root, "dvc", "repro", LEAFSCOUT_JOBS=str(root / ".leafscout" / "jobs"))
    result = {"leafscout": ours | read_results(root / "reports" / "results.json").crops[""].amounts.held_out.scores}
    sides = pinned(by_crop(read_catalog(table, params).photos)[""])
    inner = inner_splits(sides.train, 4, 0)[0]
    paths = [photo.picture.file.path for photo in (*inner.test, *sides.test)]
    for long_side in PEER_SIDES:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            tiles = write_tiles(scratch / "train", inner.train, ["whitefly"], long_side, params.detector, 0)
            write_tiles(scratch / "val", inner.test, ["whitefly"], long_side, params.detector, 0)
            task = DetectorTask(scratch, tiles, 1, None, params.detector, 0)
            found = in_new_process(PYTORCH, bench.work, peers.count_with_sahi, task, ours["seconds"], long_side, paths)
        checked, tested = found[: len(inner.test)], found[len(inner.test) :]
        by_cut = {cut: _counted(inner.test, checked, cut)["count_f1"] for cut in np.arange(0.04, 0.8, 0.02)}
        best = max(by_cut, key=by_cut.__getitem__)
        result[f"yolo_{long_side}"] = {"inner_f1": by_cut[best], "cut": best} | _counted(sides.test, tested, best)
    return result
