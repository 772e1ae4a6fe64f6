"""What a model's labels are called today."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from leafscout.diagnosis.bundle import Bundle
from leafscout.photos.names import Meanings
from leafscout.photos.record import Photo


def renames(bundle: Bundle, photos: Sequence[Photo], meanings: Meanings) -> dict[str, str]:
    """By `labels.map`; or, for a label that no photo has any more, by what its training photos are labelled now.

    A name that the map also gives out keeps its meaning: there the map corrects labels, and the model was wrong.
    """
    taught = {digest: label for model in bundle.crops.values() for digest, label in model.taught.items()}
    now: dict[str, Counter[str]] = defaultdict(Counter)
    for photo in photos:
        if photo.label and photo.digest in taught:
            now[taught[photo.digest]][photo.label] += 1
    labels = {label for model in bundle.crops.values() for one in model.methods.values() for label in one.labels}
    in_use, given_out = {photo.label for photo in photos}, set(meanings.given.values())
    names = {}
    for label in sorted(labels - given_out):
        became = now[label].most_common(1)[0][0] if now[label] and label not in in_use else label
        became = became if became in given_out else meanings.label(became)
        if became and became != label:
            names[label] = became
    return names
