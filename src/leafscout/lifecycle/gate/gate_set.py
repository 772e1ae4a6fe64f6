"""The gate set: photos that no model trains on, so that the finished models can be tried on them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from leafscout.files import text_digest
from leafscout.photos.record import Photo


def _well_pinned(photos: Sequence[Photo], share: float) -> set[tuple[str, str]]:
    """The crops and labels of which the user has pinned that share already."""
    plants = {photo.unit: photo for photo in photos}.values()
    counts = Counter((photo.crop, photo.label) for photo in plants)
    pins = Counter((photo.crop, photo.label) for photo in plants if photo.split == "test")
    return {kind for kind, count in pins.items() if count >= share * counts[kind]}


def choose_gate(photos: Sequence[Photo], trained_on: Collection[str], share: float) -> set[str]:
    """The names of photos to set aside now: a share of each label in each new batch, by plant and near copy.

    A batch is new until a champion has trained on part of it, and gives its share once.
    """
    units = defaultdict(list)
    for photo in photos:
        units[photo.unit].append(photo)
    settled = {1} | {photo.batch for photo in photos if photo.split == "gate" or photo.digest in trained_on}
    strata = defaultdict(list)
    for unit, members in units.items():
        if all(photo.label and not photo.split and photo.batch not in settled for photo in members):
            strata[min((photo.batch, photo.crop, photo.label) for photo in members)].append(unit)
    chosen, well_pinned = [], _well_pinned(photos, share)
    for (_, crop, label), found in strata.items():
        if (crop, label) not in well_pinned:
            # Rounded by the photos' own digests, so that many small batches still give their share.
            found.sort(key=text_digest)
            chosen += found[: int(share * len(found) + int(text_digest(found)[:4], 16) / 16**4)]
    return {photo.name for unit in chosen for photo in units[unit]}
