"""EfficientNetV2 on the whole photo: HODRF's baseline, and the whole-photo opinion of its second stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leafscout.bundle import Graph, Method, Network
from leafscout.classifier.fitting import embed_job, fit_networks
from leafscout.classifier.views import whole_views
from leafscout.evaluation.outcomes import Outcome
from leafscout.files import File
from leafscout.jobs import Job
from leafscout.methods.scoring import evidence_of, fitted_inner_splits, score_photos, shown_to, with_rule
from leafscout.methods.study import Fit
from leafscout.params import ClassifierParams, ValidationParams
from leafscout.photos.record import Photo
from leafscout.photos.splits import Split


@dataclass(frozen=True)
class Recipe:
    backbone: Graph
    params: ClassifierParams
    validation: ValidationParams
    seed: int

    def inner(self, train: Sequence[Photo]) -> list[Split]:
        return fitted_inner_splits(train, self.validation, self.seed)

    def views(self, photo: Photo) -> Job[File]:
        settings = self.params.views, self.params.centre_crop, self.backbone.size, self.seed
        return Job(f"views of {photo.name}", whole_views, photo.picture, photo.label, *settings)

    def embedding(self, name: str, shard: Job[File]) -> Job:
        return embed_job(name, shard.result(), self.backbone)

    def networks(self, train: Sequence[Photo], extra: Sequence[tuple[Photo, File]] = ()) -> list[Network]:
        """The fit's network and then each inner split's, from the photos' whole views and any further shards."""
        owners, shards = zip(*((photo, self.views(photo).result()) for photo in train), *extra, strict=True)
        shown = shown_to(owners, self.inner(train))
        return fit_networks(shards, shown, self.params.backbone, self.backbone, self.params.training, self.seed)


def fit_classifier(train: Sequence[Photo], recipe: Recipe) -> Fit:
    network, *others = recipe.networks(train)
    method = Method("classifier", network.labels, whole=network, centre_crop=recipe.params.centre_crop)
    pairs = zip(others, recipe.inner(train), strict=True)
    seen = [(photo, evidence_of(replace(method, whole=other), photo)) for other, split in pairs for photo in split.test]
    return with_rule(method, seen)


def classifier_fold(
    train: Sequence[Photo], test: Sequence[Photo], recipe: Recipe
) -> tuple[Method, tuple[Outcome, ...]]:
    method = fit_classifier(train, recipe).method
    return method, score_photos(method, test, True)
