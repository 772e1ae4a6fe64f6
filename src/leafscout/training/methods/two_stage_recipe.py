"""The crops that the second stage trains on, and the regions that it is calibrated on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leafscout.diagnosis.evidence import TINY, opinions_of
from leafscout.diagnosis.first_stage import FirstStage, finding_scale, regions_in, tile_extent
from leafscout.diagnosis.networks import Detector, Network
from leafscout.diagnosis.predictors.detector import DetectorPredictor
from leafscout.diagnosis.predictors.lesions import LesionPredictor
from leafscout.diagnosis.predictors.two_stage import Voting, crop_scale
from leafscout.diagnosis.regions import Regions
from leafscout.files import File
from leafscout.params import TwoStageParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.cache import OWN_FOLDER, Job
from leafscout.training.examples.views import Cropping, region_crops
from leafscout.training.methods.classifier_recipe import ClassifierRecipe, Examples
from leafscout.training.validation.inner import Fit, WeighedBox
from leafscout.training.validation.scoring import StoredPhoto
from leafscout.training.validation.splits import Split, hold_out

FEW = 160  # photos. For each halving below this, a photo gives twice the crops, up to eight times as many.
CROP_RIDGE = 7  # times the classifier's penalty, since a crop does not always show its photo's disease
LESION_MARGIN = 1.5  # an outline is tighter than a box, and leaves out the lesion's halo
MISSED = 0.1
SMALL_WINDOW = 0.25  # of the short side


def _is_unplaced(photo: Photo) -> bool:
    """It has several diseases, and its marks do not say which lesion is which."""
    return 1 < len(photo.labels) <= len(photo.regions) and len({region.label for region in photo.regions}) == 1


def placed_diseases(chances: np.ndarray) -> np.ndarray:
    """From `crops x diseases`, each crop's likeliest disease, except that every disease gets the crop that suits it."""
    from scipy.optimize import linear_sum_assignment

    logits = np.log(chances + TINY)
    chosen = logits.argmax(1)
    crops, diseases = linear_sum_assignment(logits - logits.mean(1, keepdims=True), maximize=True)
    chosen[crops] = diseases
    return chosen


@dataclass(frozen=True)
class TwoStageRecipe:
    first: FirstStage  # a detector has its cut as its floor
    unseen: Mapping[str, Sequence[WeighedBox]]  # by digest: photos held out from a first stage, with any lesions found
    classifier: ClassifierRecipe
    params: TwoStageParams

    @classmethod
    def of(cls, finder: Fit, classifier: ClassifierRecipe, params: TwoStageParams) -> "TwoStageRecipe":
        found = finder.predictor
        if isinstance(found, LesionPredictor):
            return cls(found, finder.regions, classifier, params)
        assert isinstance(found, DetectorPredictor)
        detector = replace(found.detector, floor=found.rule.threshold)
        return cls(detector, dict.fromkeys(finder.inner, ()), classifier, params)

    @property
    def voting(self) -> Voting:
        voting = Voting(self.params.side, self.params.fit_region, self.params.max_regions, missed=MISSED)
        return voting if isinstance(self.first, Detector) else replace(voting, margin=LESION_MARGIN)

    @property
    def is_tiled(self) -> bool:
        """Its lesions are too small to see in the whole photo."""
        first = self.first
        return first.long_side > first.graph.size if isinstance(first, Detector) else first.tiles.window <= SMALL_WINDOW

    @property
    def for_crops(self) -> ClassifierRecipe:
        """On EfficientNetV2 alone: a joined backbone would take four times as long, and gains little on crops."""
        networks = self.classifier.networks
        params = networks.params
        if params.ridge and self.params.crops:
            params = params.model_copy(update={"ridge": CROP_RIDGE * params.ridge})
        return replace(self.classifier, networks=replace(networks, joined=None, params=params))

    def is_unseen(self, photo: Photo) -> bool:
        return photo.digest in self.unseen

    def inner(self, train: Sequence[Photo]) -> list[Split]:
        """A detector's own, as on any other photo it would find the regions that it was shown."""
        if not isinstance(self.first, Detector):
            return self.classifier.inner(train)
        split = hold_out("", train, self.is_unseen)
        return [split] if split.test and self.classifier.validation.inner_fits else []

    def regions(self, photo: Photo, stored: StoredPhoto) -> Regions:
        """What a first stage that was not fitted on the photo finds in it."""
        if isinstance(self.first, Detector):
            return regions_in(self.first, stored)
        found = self.unseen[photo.digest]
        xyxy, weights = np.reshape([one.xyxy for one in found], (-1, 4)), np.array([one.weight for one in found])
        return Regions(xyxy, weights, np.zeros(len(found), int))

    def _false_alarms(self, photo: Photo) -> Regions:
        if photo.label != HEALTHY or not self.is_unseen(photo):
            return Regions.empty()
        scale = finding_scale(self.first, photo.picture.size_wh)
        return self.regions(photo, StoredPhoto(photo.picture, scale, self.classifier.networks.cache))

    def crop_jobs(self, train: Sequence[Photo]) -> dict[Photo, Job[File]]:
        networks, jobs = self.classifier.networks, {}
        count = self.params.crops * 2 ** int(np.clip(np.log2(FEW / len(train)), 0, 3))
        for photo in train:
            if count and (photo.regions or photo.label == HEALTHY):
                size_wh, size = photo.picture.size_wh, networks.frozen.size
                scale = crop_scale(self.first, self.voting, size, size_wh)
                cropping = Cropping(self.voting, tile_extent(self.first, size_wh), scale, size)
                wanted = max(count, min(len(photo.regions), 2 * count)) if len(photo.labels) > 1 else count
                given = replace(photo, unit=""), self._false_alarms(photo).xyxy, wanted, cropping, networks.seed
                jobs[photo] = networks.cache.job(f"crops of {photo.name}", region_crops, *given, OWN_FOLDER)
        return jobs

    def _placed(self, crops: Examples, network: Network) -> Examples:
        """Only crops of separate lesions can get separate diseases."""
        embedded = self.for_crops.networks.embedded(crops.source)
        features = embedded.features[: len(crops.photo.regions)]
        diseases = [label for label in crops.photo.labels if label in network.labels] or [crops.photo.label]
        chosen = placed_diseases(opinions_of(network, features[:, None], diseases)[:, 1:])
        labels = np.resize(np.array(diseases)[chosen], len(embedded.labels))
        return crops._replace(source=embedded._replace(labels=labels))

    def fit_crops(self, train: Sequence[Photo], inner: Sequence[Split]) -> list[Network]:
        """The fit's network, and then each inner split's. A photo that gives no crops gives its whole views."""
        recipe, jobs = self.for_crops, self.crop_jobs(train)
        plain: list[Examples] = []
        unplaced: list[Examples] = []
        for photo in train:
            if photo not in jobs:
                plain += recipe.examples(replace(photo, labels=photo.labels[:1]))
            else:
                (unplaced if _is_unplaced(photo) else plain).append(Examples(photo, jobs[photo].result()))
        if not unplaced or recipe.params.training.tune or len({one.photo.label for one in plain}) < 2:
            return recipe.fit(plain + unplaced, inner)
        networks = []
        for guide, held in zip(recipe.fit(plain, inner), [(), *(split.test for split in inner)], strict=True):
            units = {photo.unit for photo in held}
            examples = plain + [self._placed(crops, guide) for crops in unplaced]
            networks += recipe.fit([one for one in examples if one.photo.unit not in units], ())
        return networks
