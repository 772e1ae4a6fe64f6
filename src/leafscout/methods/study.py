"""What every stage starts from: the params, the checked photos and the plan."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from leafscout.bundle import Method, restore, store
from leafscout.console import say
from leafscout.detector.weights import first_weights
from leafscout.errors import DISK_FULL, NEARLY_FULL, LeafscoutError
from leafscout.evaluation.outcomes import Fold
from leafscout.files import File, read_json, replacing, text_digest, write_json
from leafscout.jobs import trim_cache, use_cache
from leafscout.methods.plan import ENOUGH, Plan, by_crop, make_plan, obstacle, plan_lines, usable_hold_outs
from leafscout.params import Params, read_params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.problems import refuse_errors, summarise
from leafscout.photos.record import Photo, Picture, Region
from leafscout.photos.splits import Split, trainable
from leafscout.workspace import Workspace

FINAL = ""  # the name of the split that trains on all photos not pinned
PLAIN = ("name", "symptoms", "field", "crop", "split", "camera", "batch", "unit")
DOWNLOADS = Path.home() / ".cache" / "leafscout"


@dataclass(frozen=True)
class Fit:
    method: Method
    inner: dict[str, str]  # by digest, the diagnoses of training photos that an inner split held out


@dataclass
class Fits:
    """A fitting stage's output."""

    fits: list[tuple[str, str, str, Fit]] = field(default_factory=list)  # crop, method, split
    folds: list[Fold] = field(default_factory=list)  # of the stage's own study, whose models are not kept

    def find(self, crop: str, method: str, split: str) -> Fit | None:
        return next((row[3] for row in self.fits if row[:3] == (crop, method, split)), None)

    def save(self, folder: Path) -> None:
        with replacing(folder) as draft:
            store(draft, "fits.json", self)

    @classmethod
    def load(cls, folder: Path) -> "Fits":
        return restore(folder, "fits.json", cls)


@dataclass(frozen=True)
class Study:
    workspace: Workspace
    params: Params
    photos: list[Photo]
    plan: Plan
    problems: list[dict[str, str]]

    @classmethod
    def open(cls) -> "Study":
        workspace = Workspace.current()
        # DVC, which copies each stage's output, would only speak of "cache link types".
        if shutil.disk_usage(workspace.root).free < NEARLY_FULL:
            raise LeafscoutError(DISK_FULL)
        use_cache(workspace.jobs)
        folder = workspace.output("catalog")
        photos = [_photo(row, workspace.raw) for row in pq.read_table(folder / "photos.parquet").to_pylist()]
        return cls(workspace, read_params(workspace.params), photos, **read_json(folder / "plan.json"))

    def crops(self, *methods: str) -> dict[str, list[Photo]]:
        """The labelled photos of each crop that any of these methods runs on."""
        crops = by_crop(self.photos)
        return {
            crop: crops[crop] for crop, plan in self.plan.items() if any(not plan[name] for name in methods or plan)
        }

    def validated(self, photos: list[Photo]) -> list[Photo]:
        """The batches up to the last that `validation.every` validates after. Unchanged folds are found done."""
        last = max(photo.batch for photo in self.photos)
        due = last - (last - 1) % self.params.validation.every
        early = [photo for photo in photos if photo.batch <= due or photo.split]
        return photos if obstacle("classifier", trainable(early), ENOUGH) else early

    def hold_outs(self, photos: list[Photo]) -> tuple[str, list[Split]]:
        scheme, splits = usable_hold_outs(photos, self.params)
        return (scheme, splits) if scheme == "split" else usable_hold_outs(self.validated(photos), self.params)

    def sides(self, method: str) -> Iterator[tuple[str, Split]]:
        """What a method is fitted on, crop by crop: each hold-out's training side, and then all that is not pinned."""
        for crop, photos in self.crops(method).items():
            for split in (*self.hold_outs(photos)[1], Split(FINAL, trainable(photos), ())):
                if not obstacle(method, split.train):
                    yield crop, split

    @property
    def data_digest(self) -> str:
        rows = [(p.digest, p.labels, p.regions, p.symptoms, p.field, p.crop, p.split, p.unit) for p in self.photos]
        return text_digest(sorted(map(text_digest, rows)))[:12]


def title(method: str, crop: str, split: Split) -> str:
    return " ".join(filter(None, [method, crop, f"without {split.name}" if split.name else "on all photos"]))


def _row(photo: Photo, raw: Path) -> dict:
    file = photo.picture.file
    return {name: getattr(photo, name) for name in PLAIN} | {
        "path": file.path.relative_to(raw).as_posix() if file.path.is_relative_to(raw) else str(file.path),
        "digest": file.digest,
        "size_wh": photo.picture.size_wh,
        "labels": photo.labels,
        "regions": json.dumps([(region.label, region.xyxy) for region in photo.regions]),
    }


def _photo(row: dict, raw: Path) -> Photo:
    return Photo(
        picture=Picture(File(raw / row["path"], row["digest"]), tuple(row["size_wh"])),
        labels=tuple(row["labels"]),
        regions=tuple(Region(label, tuple(box)) for label, box in json.loads(row["regions"])),
        **{name: row[name] for name in PLAIN},
    )


def write_catalog(workspace: Workspace) -> None:
    """The first stage. Whatever would stop a later one is found here, before any training."""
    params = read_params(workspace.params)
    trim_cache(workspace.jobs, params.cache_gb)
    catalog = read_catalog(workspace.raw, params)
    refuse_errors(catalog.problems, "data/raw")
    plan, found = make_plan(catalog.photos, params)
    refuse_errors(problems := catalog.problems + found, "data/raw")
    if problems:
        say(summarise(problems))
    say("\n".join(plan_lines(plan, "will run")))
    if any(not methods[name] for methods in plan.values() for name in ("two_stage", "detector")):
        first_weights(params.detector.weights, DOWNLOADS)
    with replacing(workspace.output("catalog")) as draft:
        write_json(draft / "plan.json", {"plan": plan, "problems": [asdict(problem) for problem in problems]})
        rows = [_row(photo, workspace.raw) for photo in catalog.photos]
        pq.write_table(pa.Table.from_pylist(rows), draft / "photos.parquet")
