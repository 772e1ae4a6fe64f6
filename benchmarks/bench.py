"""The data sets, and workspaces trained on them as a user would."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from leafscout.training.cache import Cache

COFFEE, SCRATCH = "masks.symptom=[255,0,0]", "detector.weights=scratch"
WHOLE = "methods=[two_stage, classifier, detector]"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round(time.perf_counter() - start, 3)


def command(folder: Path, *words: object, **variables: str) -> dict[str, float]:
    """Its time, and the peak memory of it and its children together."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables
    start, peak = time.perf_counter(), 0
    with (folder / ".benchmark.log").open("a") as log:
        process = psutil.Popen(list(map(str, words)), cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
    while True:
        try:
            status = process.wait(0.25)
            break
        except psutil.TimeoutExpired:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
    if status:
        raise RuntimeError(f"{words} failed: see {folder / '.benchmark.log'}")
    return {"seconds": round(time.perf_counter() - start, 2), "gigabytes": round(peak / 1e9, 2)}


def rows_of(table: Path) -> pd.DataFrame:
    rows = pd.read_csv(table, dtype=str)
    return rows.assign(**{key: [str(table.parent / name) for name in rows[key]] for key in ("photo", "annotation")})


@dataclass(frozen=True)
class Bench:
    data: Path
    canopies: Path
    test_canopies: Path
    work: Path
    only: list[str] | None

    @property
    def cache(self) -> Cache:
        return Cache(Path(os.environ.get("LEAFSCOUT_JOBS", self.work / "jobs")).resolve())

    def _pinned(self, name: str, train: pd.DataFrame, test: pd.DataFrame) -> Path:
        test = test.drop(columns="group", errors="ignore").assign(split="test")
        pd.concat([train, test]).to_csv(path := self.work / f"{name}.csv", index=False)
        return path

    def sets(self) -> dict[str, tuple[Path, list[str]]]:
        """Each set's photos, and its settings on top of `standard`."""

        def pair(name: str, folder: str, train: str = "train.csv", test: str = "test.csv") -> Path:
            return self._pinned(name, rows_of(self.data / folder / train), rows_of(self.data / folder / test))

        canopies = self._pinned(
            "canopy", *(rows_of(folder / "photos.csv") for folder in (self.canopies, self.test_canopies))
        )
        berries = rows_of(self.data / "strawberry" / "photos.csv")
        strawberry = self._pinned("strawberry", berries[berries.field != "other"], berries[berries.field == "other"])
        return {
            "mild": (pair("mild", "coffee", "small22.csv", "unseen_mild.csv"), [COFFEE, "methods=[patches]"]),
            "canopy": (canopies, ["methods=[patches]"]),
            "canopy_measured": (canopies, ["methods=[patches, lesions]"]),
            "canopy_two_stage": (canopies, [SCRATCH, WHOLE, "two_stage.regions=yolo"]),
            "canopy_by_lesions": (canopies, ["methods=[two_stage]"]),
            "coffee": (pair("coffee", "coffee"), [COFFEE, SCRATCH, WHOLE]),
            "tomato": (pair("tomato", "tomato"), [SCRATCH, WHOLE]),
            "strawberry": (strawberry, [SCRATCH, WHOLE]),
            "soy": (pair("soy", "soy"), []),
            "whitefly": (pair("whitefly", "whitefly"), []),
            "blackgram": (self.data / "blackgram", []),
            "potato": (self.data / "potato", []),
        }

    def init(self, name: str, data: Path, settings: list[str]) -> Path:
        if not (self.work / name).exists():
            command(self.work, "leafscout", "init", name, "--data", data, *(f"--set={one}" for one in settings))
        return self.work / name

    def trained(self, name: str) -> Path:
        root = self.init(name, *self.sets()[name])
        if not (root / "models").exists():
            print(name, command(root, "dvc", "repro"), file=sys.stderr)
        return root
