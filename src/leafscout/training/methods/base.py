"""What every method is, and the stage that fits it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from leafscout.diagnosis.familiarity import Familiarity
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.storage import restore, store
from leafscout.files import replacing
from leafscout.params import Params
from leafscout.photos.record import Photo
from leafscout.training.context import TrainingContext
from leafscout.training.needs import too_few_labels
from leafscout.training.results import Diagnostics, Settings
from leafscout.training.validation.cross_validation import FittedSplit, cross_validate
from leafscout.training.validation.inner import Fit
from leafscout.training.validation.metrics import Scores
from leafscout.training.validation.outcomes import Fold, PhotosByName, Validation
from leafscout.training.validation.splits import Scheme, Split, pinned, trainable
from leafscout.training.validation.summary import photo_scores

FINAL = ""  # the name of the split that trains on all photos not pinned
FITS = "fits.json"


@dataclass(frozen=True)
class Fitted:
    """What a stage leaves of one method on one crop."""

    fits: dict[str, Fit]  # by the hold-out's name, and FINAL
    own: Validation | None  # under the method's own scheme, whose models are not kept


@dataclass(frozen=True)
class Validated:
    """One method on one crop, scored in every way."""

    final: Fit
    held_out: Validation  # on the hold-outs that all methods share
    pinned: Validation  # the final fit, on the photos pinned as test
    own: Validation | None

    @property
    def fullest(self) -> Validation:
        """Within one field, a method's own folds are as fair as the shared ones, and may score more photos."""
        if self.own and self.held_out.scheme == "within_field":
            return max(self.held_out, self.own, key=lambda validation: len(validation.diagnoses))
        return self.held_out


class Output(Protocol):
    def save(self, context: TrainingContext) -> None: ...


@dataclass(frozen=True)
class Stage(ABC):
    """A costly stage of dvc.yaml. Its flow does the work first, and then DVC runs it, finds the work done and saves."""

    name: str
    flow: str  # in Prefect

    @abstractmethod
    def work(self, context: TrainingContext, methods: Sequence["Method"]) -> Output: ...


@dataclass(frozen=True)
class StageFits:
    folder: str
    methods: dict[str, dict[str, Fitted]]  # by method and then crop

    def save(self, context: TrainingContext) -> None:
        with replacing(context.layout.output(self.folder)) as draft:
            store(draft / FITS, self)


@dataclass(frozen=True)
class FitStage(Stage):
    folder: str  # under data/

    def work(self, context: TrainingContext, methods: Sequence["Method"]) -> StageFits:
        fitted: dict[str, dict[str, Fitted]] = {}
        for method in methods:
            for crop in context.plan.crops_of(method.name):
                for part in (*method.parts_for(context, crop), method):
                    if part.stage == self and crop not in fitted.setdefault(part.name, {}):
                        fitted[part.name][crop] = part.fit_crop(context, crop)
        return StageFits(self.folder, fitted)

    def load(self, context: TrainingContext) -> StageFits:
        return restore(context.layout.output(self.folder) / FITS, StageFits)


class Method(ABC):
    """A way to diagnose. A subclass gives `name`, `stage` and `fit`, and overrides what is particular to it."""

    name: str  # also that of its predictor
    stage: FitStage
    parts: tuple["Method", ...] = ()  # that it may be built on, and which earlier stages fit
    is_costly = False  # to train: it is the default only where it leads clearly

    @property
    def stages(self) -> tuple[Stage, ...]:
        """All that it needs, in order."""
        return (*(part.stage for part in self.parts), self.stage)

    # Planning.

    def obstacle(self, train: Sequence[Photo], least: int = 1) -> str:
        """Why these photos cannot fit it, with `least` separate plants of each kind that it needs; or nothing."""
        return too_few_labels(train, least)

    def learns_from(self, photo: Photo) -> bool:
        return True

    def warnings(self, train: Sequence[Photo]) -> list[str]:
        return []

    def parts_for(self, context: TrainingContext, crop: str) -> tuple["Method", ...]:
        return self.parts

    def check_params(self, params: Params, photos: Sequence[Photo]) -> None:  # noqa: B027
        """Raise now, before any training, what would stop its stage later."""

    # Fitting.

    @abstractmethod
    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        """A fit to each split's `train`, made in jobs that `context.drive` runs. A split's `test` is left empty."""

    def fits_cheaply(self, params: Params, photos: int) -> bool:
        return True

    def hold_outs(self, context: TrainingContext, crop: str) -> Scheme:
        """Those that all methods share. Within one field, a method whose fits are costly gets only the first."""
        scheme = context.hold_outs(crop)
        if scheme.name == "within_field" and not self.fits_cheaply(context.params, len(context.crops[crop])):
            return Scheme(scheme.name, scheme.splits[:1])
        return scheme

    def own_scheme(self, context: TrainingContext, crop: str) -> Scheme | None:
        """Splits to score it on, besides the hold-outs that all methods share."""
        return None

    def fit_own_folds(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        """These models are not kept, so a method may spend less on them."""
        return self.fit(context, crop, splits)

    def job_name(self, crop: str, split: Split) -> str:
        photos = "on all photos" if split.name == FINAL else f"without {split.name}"
        return " ".join(filter(None, [self.name, crop, photos]))

    def _training_sides(self, splits: Sequence[Split]) -> list[Split]:
        return [Split(split.name, split.train, ()) for split in splits if not self.obstacle(split.train)]

    def fit_crop(self, context: TrainingContext, crop: str) -> Fitted:
        own = None
        if scheme := self.own_scheme(context, crop):
            folds = self._training_sides(scheme.splits)
            own = self.validate(context, scheme, _by_name(folds, self.fit_own_folds(context, crop, folds)))
        final = Split(FINAL, trainable(context.crops[crop]), ())
        sides = self._training_sides([*self.hold_outs(context, crop).splits, final])
        return Fitted(_by_name(sides, self.fit(context, crop, sides)), own)

    def fitted(self, context: TrainingContext, crop: str) -> Fitted:
        return self.stage.load(context).methods[self.name][crop]

    def familiarity(self, context: TrainingContext, train: Sequence[Photo]) -> Familiarity | None:
        """A check for diseases that it has never learnt, where its features allow one."""
        return None

    # Validating.

    def keeps_features(self, params: Params, photos: int) -> bool:
        """Whether the cache should hold the measurements of this many photos."""
        return True

    def validate(self, context: TrainingContext, scheme: Scheme, fits: Mapping[str, Fit]) -> Validation:
        fitted = []
        for split in scheme.splits:
            if split.test and split.name in fits:
                keep = self.keeps_features(context.params, len(split.train) + len(split.test))
                fitted.append(FittedSplit(split, fits[split.name].predictor, keep))
        return cross_validate(scheme.name, fitted, context.cache, context.drive)

    def validate_crop(self, context: TrainingContext, crop: str) -> Validated:
        fitted, test = self.fitted(context, crop), pinned(context.crops[crop])
        return Validated(
            final=fitted.fits[FINAL],
            held_out=self.validate(context, self.hold_outs(context, crop), fitted.fits),
            pinned=self.validate(context, Scheme("split", [test]), {test.name: fitted.fits[FINAL]}),
            own=fitted.own,
        )

    # Reporting.

    def scores(self, folds: Sequence[Fold], photos: PhotosByName) -> Scores:
        return photo_scores(folds, photos) | self.box_scores(folds, photos)

    def box_scores(self, folds: Sequence[Fold], photos: PhotosByName) -> Scores:
        """Of its windows or regions."""
        return {}

    def settings(self, predictor: Predictor, params: Params) -> Settings:
        """What a fit chose for itself."""
        return {"threshold": round(predictor.rule.threshold, 4)}

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        return Diagnostics()

    def examples(self, context: TrainingContext, crop: str) -> dict[str, list[bytes]]:
        """Some of its training images for the report, as JPEGs by label."""
        return {}


def _by_name(splits: Sequence[Split], fits: Sequence[Fit]) -> dict[str, Fit]:
    return {split.name: fit for split, fit in zip(splits, fits, strict=True)}
