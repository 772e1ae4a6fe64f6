"""What a model says of labelled photos, without having learnt the answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.bundle import Bundle, CropModel
from leafscout.photos.names import Meanings
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.context import by_crop
from leafscout.training.renames import renames


class Answer(NamedTuple):
    diagnosis: str
    is_familiar: bool  # the photo is like the model's training photos
    reading: Reading | None = None


Ask = Callable[[CropModel, Sequence[Photo]], list[Answer]]


@dataclass(frozen=True)
class Answers:
    """Of one crop's model, under today's names of the labels. Photos go by their digests."""

    model: CropModel
    labels: frozenset[str]
    said: dict[str, str]  # of a training photo, its inner split's diagnosis; of any other, the model's own
    unfamiliar: frozenset[str]  # unlike its training photos
    readings: dict[str, Reading] = field(default_factory=dict)  # likewise out of fold, and as `diagnose` reports them

    @property
    def taught(self) -> dict[str, str]:
        """Its training photos, each with its label as it was then, where that is on record."""
        return self.model.taught

    def on(self, photos: Sequence[Photo]) -> list[str]:
        return [self.said[photo.digest] for photo in photos]


ModelAnswers = dict[str, Answers]  # by crop


def _crop_answers(
    bundle: Bundle, model: CropModel, photos: Sequence[Photo], names: dict[str, str], ask: Ask
) -> Answers:
    model = replace(model, taught=model.taught or dict.fromkeys(bundle.trained_on, ""))
    seen = {photo.unit for photo in photos if photo.digest in model.taught}
    unseen = [photo for photo in photos if photo.unit not in seen]
    own = {photo.digest: found for photo, found in zip(unseen, ask(model, unseen), strict=True)}
    said = model.out_of_fold | {digest: found.diagnosis for digest, found in own.items()}
    readings = model.readings | {digest: found.reading for digest, found in own.items() if found.reading}
    # A model can call a photo healthy for want of lesions, without ever having been shown a healthy one.
    untaught = {HEALTHY} - {*model.taught.values()} if model.measurer else set()
    return Answers(
        model=model,
        labels=frozenset(names.get(label, label) for label in model.predictor.labels if label not in untaught),
        said={digest: names.get(label, label) for digest, label in said.items()},
        unfamiliar=frozenset(digest for digest, found in own.items() if not found.is_familiar),
        readings={digest: one.cleared() if said.get(digest) == HEALTHY else one for digest, one in readings.items()},
    )


def answers_of(bundle: Bundle, photos: Sequence[Photo], meanings: Meanings, ask: Ask) -> ModelAnswers:
    """Under the crops' names as the photos have them. A crop that no photo has any more keeps its own."""
    names, trained = renames(bundle, photos, meanings), set(bundle.trained_on)
    answers, used = {}, set()
    for crop, members in by_crop(photos).items():
        own_name = bundle.crop_named(crop)
        # A model from before the photos named their crops knows only those that it was trained on.
        is_new_crop = crop and not own_name and trained.isdisjoint(photo.digest for photo in members)
        if own_name is not None and not is_new_crop:
            answers[crop] = _crop_answers(bundle, bundle.crops[own_name], members, names, ask)
            used.add(own_name)
    for crop in sorted(bundle.crops.keys() - used):
        answers[crop] = _crop_answers(bundle, bundle.crops[crop], [], names, ask)
    return answers
