"""The gate set, which no model trains on, and the rule that a challenger must pass on it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from leafscout.files import text_digest
from leafscout.params import PromotionParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.validation.metrics import macro_f1


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str


def choose_gate(photos: Sequence[Photo], trained_on: Collection[str], share: float) -> set[str]:
    """The names of photos to set aside now: a share of each label in each new batch, by plant and near copy.

    Nothing where the user has pinned a test set. A batch is new until a champion has trained on part of it, and
    gives its share once.
    """
    if any(photo.split == "test" for photo in photos):
        return set()
    units = defaultdict(list)
    for photo in photos:
        units[photo.unit].append(photo)
    settled = {1} | {photo.batch for photo in photos if photo.split or photo.digest in trained_on}
    strata = defaultdict(list)
    for unit, members in units.items():
        if all(photo.label and photo.batch not in settled for photo in members):
            strata[min((photo.batch, photo.crop, photo.label) for photo in members)].append(unit)
    chosen = []
    for found in strata.values():
        # Rounded by the photos' own digests, so that many small batches still give their share.
        found.sort(key=text_digest)
        chosen += found[: int(share * len(found) + int(text_digest(found)[:4], 16) / 16**4)]
    return {photo.name for unit in chosen for photo in units[unit]}


def judge(
    photos: Sequence[Photo],
    champion: Sequence[str],
    challenger: Sequence[str],
    known: Collection[str],
    params: PromotionParams,
) -> Decision:
    """`known` are the champion's labels. Macro F1 is compared on those, so a new class cannot hide a loss."""
    diseased = [n for n, photo in enumerate(photos) if photo.label != HEALTHY]
    healthy, needed = len(photos) - len(diseased), params.min_healthy * (HEALTHY in known)
    shared = [n for n, photo in enumerate(photos) if photo.label in known]
    if len(diseased) < params.min_diseased or healthy < needed or not shared:
        return Decision(
            False,
            f"The gate set is too small to tell: it has {len(diseased)} diseased and {healthy} healthy photos, and "
            f"needs {params.min_diseased} and {needed}.",
        )
    old, new = (macro_f1([photos[n] for n in shared], [said[n] for n in shared]) for said in (champion, challenger))
    missed, misses = (sum(said[n] == HEALTHY for n in diseased) for said in (champion, challenger))
    facts = (
        f"On {len(photos)} gate photos its macro F1 is {new:.3f} against the champion's {old:.3f}, and it misses "
        f"{misses} of {len(diseased)} diseased photos against {missed}."
    )
    if novel := sorted({photo.label for photo in photos} - set(known)):
        facts += f" New labels ({', '.join(novel)}) count towards missed disease only."
    if old - new > params.max_f1_loss + 1e-9:
        return Decision(False, f"It loses more than {params.max_f1_loss} of macro F1. {facts}")
    if misses > missed + params.max_extra_misses:
        return Decision(False, f"It misses more disease. {facts}")
    return Decision(True, facts)
