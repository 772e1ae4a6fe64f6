"""The `extract` stage: a shard of patches for each training photo."""

from dataclasses import replace

from leafscout.children import CORES
from leafscout.files import File, read_json, replacing, share, write_json
from leafscout.jobs import Driver, Job
from leafscout.methods.study import Study
from leafscout.patches.sampler import extract_patches, gives_patches
from leafscout.photos.splits import trainable

FEWEST = 8  # patches a photo


def extract(study: Study, drive: Driver) -> dict[str, File]:
    """Shards by their photo's name."""
    params, jobs = study.params.patches, {}
    for members in study.crops("patches").values():
        photos, count = list(filter(gives_patches, trainable(members))), params.sampling.per_photo
        # Halving, rather than dividing, leaves the shards alone until the set has doubled.
        while params.total and count * len(photos) > params.total and count // 2 >= FEWEST:
            count //= 2
        arguments = params.sampling.model_copy(update={"per_photo": count}), params.backbone.size, study.params.seed
        for photo in photos:
            jobs[photo.name] = Job(f"patches of {photo.name}", extract_patches, replace(photo, unit=""), *arguments)
    drive("Extracting patches", list(jobs.values()), CORES)
    return {name: job.result() for name, job in jobs.items()}


def save_shards(study: Study, shards: dict[str, File]) -> None:
    with replacing(study.workspace.output("patches")) as draft:
        write_json(draft / "index.json", {name: shard.digest for name, shard in shards.items()})
        for shard in set(shards.values()):
            share(shard.path, draft / f"{shard.digest}.parquet")


def load_shards(study: Study) -> dict[str, File]:
    folder = study.workspace.output("patches")
    return {name: File(folder / f"{key}.parquet", key) for name, key in read_json(folder / "index.json").items()}
