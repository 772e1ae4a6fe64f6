"""What the classifier trains on, and how much each photo weighs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.networks import Network
from leafscout.diagnosis.viewer import Viewer, view_features
from leafscout.files import File
from leafscout.params import ClassifierParams, ValidationParams
from leafscout.photos.record import Photo
from leafscout.training.cache import OWN_FOLDER, Job
from leafscout.training.context import TrainingContext
from leafscout.training.examples.views import whole_views
from leafscout.training.methods.backbones import embed, joined_backbone, network_recipe
from leafscout.training.networks.balance import field_weights
from leafscout.training.networks.embedding import Embedded
from leafscout.training.networks.fitting import NetworkRecipe
from leafscout.training.subprocesses import CORES
from leafscout.training.validation.inner import fitted_inner_splits, shown_to
from leafscout.training.validation.scoring import StoredPhoto
from leafscout.training.validation.splits import Split, trainable

FURTHER_DISEASE = 0.5  # a photo's weight as an example of it, against 1 for its main disease


class Examples(NamedTuple):
    """Training images from one photo, or their features."""

    photo: Photo
    source: File | Embedded
    weight: float = 1


@dataclass(frozen=True)
class ClassifierRecipe:
    networks: NetworkRecipe
    params: ClassifierParams
    validation: ValidationParams
    weights: Mapping[str, float] = field(default_factory=dict)  # by digest; a job's key leaves out a photo's field

    def weighing(self, train: Sequence[Photo]) -> "ClassifierRecipe":
        weights = field_weights(train).tolist()
        return replace(self, weights={photo.digest: weight for photo, weight in zip(train, weights, strict=True)})

    def inner(self, train: Sequence[Photo]) -> list[Split]:
        return fitted_inner_splits(train, self.validation, self.networks.seed)

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.networks.backbones, self.params.centre_crop, self.params.zooms)

    def stored(self, photo: Photo) -> StoredPhoto:
        return StoredPhoto(photo.picture, self.viewer.decode_scale(photo.picture.size_wh), self.networks.cache)

    def shard_job(self, photo: Photo) -> Job[File] | None:
        """A frozen backbone needs only the varied views: it learns from the very features that it diagnoses by."""
        params, networks = self.params, self.networks
        zooms = params.zooms if params.training.tune else ()
        if not zooms and params.views == 1:
            return None
        views = photo.picture, photo.label, zooms, params.views - 1, params.centre_crop, params.backbone.size
        return networks.cache.job(f"views of {photo.name}", whole_views, *views, networks.seed, OWN_FOLDER)

    def examples(self, photo: Photo) -> list[Examples]:
        job = self.shard_job(photo)
        found = [Examples(photo, job.result())] if job else []
        if not self.params.training.tune:
            blocks = self.viewer.blocks(self.stored(photo))
            found += [
                Examples(photo, Embedded.of(blocks, label), 1 if label == photo.label else FURTHER_DISEASE)
                for label in photo.labels
            ]
        return found

    def fit(self, examples: Sequence[Examples], inner: Sequence[Split]) -> list[Network]:
        """The fit's network, and then each inner split's."""
        weights = np.array([one.weight * self.weights.get(one.photo.digest, 1) for one in examples])
        shown = shown_to([one.photo for one in examples], inner) * weights[:, None]
        return self.networks.fit([one.source for one in examples], shown)

    def fit_whole(self, train: Sequence[Photo], inner: Sequence[Split]) -> list[Network]:
        """A disease that is never a photo's main one is no diagnosis."""
        named = {photo.label for photo in train}
        photos = [replace(photo, labels=tuple(filter(named.__contains__, photo.labels))) for photo in train]
        return self.fit([one for photo in photos for one in self.examples(photo)], inner)


def cut_and_embed(context: TrainingContext, recipe: ClassifierRecipe, what: str, jobs: Sequence[Job[File]]) -> None:
    context.drive(f"Cutting {what}", jobs, CORES)
    embed(context, recipe.networks, what, {job.name: job.result() for job in jobs})


def classifier_recipe(context: TrainingContext) -> ClassifierRecipe:
    params = context.params.classifier
    networks = network_recipe(context, params.backbone, params.training)
    if params.joined_with and not params.training.tune:
        networks = replace(networks, joined=joined_backbone(context, params.joined_with))
    return ClassifierRecipe(networks, params, context.params.validation)


def embed_views(context: TrainingContext, recipe: ClassifierRecipe, photos: Sequence[Photo]) -> None:
    cut_and_embed(context, recipe, "views", [job for photo in photos if (job := recipe.shard_job(photo))])
    if not recipe.params.training.tune:
        viewer = recipe.viewer
        jobs = [
            recipe.stored(photo).job(f"embed {photo.name}", view_features, backbone, viewer.centre_crop, viewer.zooms)
            for photo in photos
            for backbone in viewer.backbones
        ]
        context.drive("Embedding photos", jobs, 2)


def prepared_recipe(context: TrainingContext, crop: str) -> ClassifierRecipe:
    """With the views of the crop's photos cut and embedded."""
    recipe = classifier_recipe(context)
    embed_views(context, recipe, trainable(context.crops[crop]))
    return recipe
