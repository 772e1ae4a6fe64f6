"""The steps that every method on EfficientNetV2 starts with."""

from collections.abc import Mapping
from dataclasses import replace

from leafscout.diagnosis.networks import Graph
from leafscout.files import File
from leafscout.params import BackboneParams, TrainingParams
from leafscout.training.cache import OWN_FOLDER, Job
from leafscout.training.context import TrainingContext
from leafscout.training.networks.fitting import NetworkRecipe, backbone_job
from leafscout.training.networks.joining import export_joined
from leafscout.training.networks.pretrained import imagenet_weights, joined_files


def _exported(context: TrainingContext, job: Job[Graph]) -> Graph:
    context.drive("Exporting the backbone", [job])
    return replace(job.result(), exact=context.params.precision == "f32")


def exported_backbone(context: TrainingContext, spec: BackboneParams) -> Graph:
    return _exported(context, backbone_job(context.cache, spec))


def joined_backbone(context: TrainingContext, name: str) -> Graph:
    return _exported(context, context.cache.job(f"export {name}", export_joined, joined_files(name), OWN_FOLDER))


def network_recipe(context: TrainingContext, spec: BackboneParams, training: TrainingParams) -> NetworkRecipe:
    frozen = exported_backbone(context, spec)
    return NetworkRecipe(context.cache, spec, imagenet_weights(spec), frozen, training, context.params.seed)


def embed(context: TrainingContext, recipe: NetworkRecipe, what: str, shards: Mapping[str, File]) -> None:
    """A frozen backbone's features, for every fold to share. A backbone that is fine-tuned has none."""
    if not recipe.params.tune:
        jobs = [job for name, shard in shards.items() for job in recipe.embeddings(name, shard)]
        context.drive(f"Embedding {what}", jobs, 2)


def with_device(title: str, recipe: NetworkRecipe) -> str:
    """A frozen backbone and its heads always run on the CPU. Each fit that fine-tunes names its own device."""
    return title if recipe.params.tune else f"{title} on the CPU"
