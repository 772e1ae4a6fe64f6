"""The `extract` stage: a shard of patches for each training photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leafscout.files import File, read_json, replacing, share, write_json
from leafscout.params import PatchParams, SamplingParams
from leafscout.training.cache import OWN_FOLDER
from leafscout.training.context import TrainingContext
from leafscout.training.examples.patch_sampler import extract_patches, gives_patches
from leafscout.training.methods.base import Method, Stage
from leafscout.training.subprocesses import CORES
from leafscout.training.validation.splits import trainable

FOLDER = "patches"
FEWEST = 8  # patches a photo


@dataclass(frozen=True)
class Shards:
    by_photo: dict[str, File]

    def save(self, context: TrainingContext) -> None:
        with replacing(context.layout.output(FOLDER)) as draft:
            write_json(draft / "index.json", {name: shard.digest for name, shard in self.by_photo.items()})
            for shard in set(self.by_photo.values()):
                share(shard.path, draft / f"{shard.digest}.parquet")


def load_shards(context: TrainingContext) -> dict[str, File]:
    folder = context.layout.output(FOLDER)
    return {name: File(folder / f"{key}.parquet", key) for name, key in read_json(folder / "index.json").items()}


def _sampling_for(photos: int, params: PatchParams) -> SamplingParams:
    """Halving the patches, rather than dividing them, leaves the shards alone until the set has doubled."""
    count = params.sampling.per_photo
    while params.total and count * photos > params.total and count // 2 >= FEWEST:
        count //= 2
    return params.sampling.model_copy(update={"per_photo": count})


class Extraction(Stage):
    def work(self, context: TrainingContext, methods: Sequence[Method]) -> Shards:
        size, seed, jobs = context.params.patches.backbone.size, context.params.seed, {}
        crops = {crop for method in methods if self in method.stages for crop in context.plan.crops_of(method.name)}
        for crop in sorted(crops):
            photos = list(filter(gives_patches, trainable(context.crops[crop])))
            sampling = _sampling_for(len(photos), context.params.patches)
            for photo in photos:
                alone = replace(photo, unit="")  # so that a new copy or group does not cut it again
                name = f"patches of {photo.name}"
                jobs[photo.name] = context.cache.job(name, extract_patches, alone, sampling, size, seed, OWN_FOLDER)
        context.drive("Extracting patches", list(jobs.values()), CORES)
        return Shards({name: job.result() for name, job in jobs.items()})
