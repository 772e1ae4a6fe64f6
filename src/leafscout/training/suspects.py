"""Photos whose label looks wrong, judged by models that were not fitted on them."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence

from leafscout.photos.record import Photo
from leafscout.training.results import Suspect, Suspects
from leafscout.training.validation.inner import Judgement
from leafscout.training.validation.splits import units_by_label

DOUBTED = 0.5  # the chance of a label, below which it is listed
STRAY, ALONE = 0.2, 0.3  # and what such photos rank as
SET_ASIDE = {"test": "pinned as test", "gate": "set aside for the gate"}


def suspect_labels(
    photos: Sequence[Photo], judgements: Sequence[Mapping[str, Judgement]], strays: Collection[str]
) -> Suspects:
    """`judgements` go by digest, and the first that has a photo counts. `strays` are digests."""
    judged, plants, ranked = ChainMap(*map(dict, judgements)), units_by_label(photos), []
    for photo in photos:
        found, reasons = judged.get(photo.digest), {}
        if found and found.support < DOUBTED:
            chance = f"a chance of {found.support:.0%}" if found.support >= 0.01 else "a chance of under 1%"
            reasons[f"a model that never saw it gives its label {chance}"] = found.support
        if photo.digest in strays:
            reasons["it is unlike nearly every other photo"] = STRAY
        if len(plants[photo.label]) == 1:
            reasons["no other plant has this label"] = ALONE
        if reasons:
            suggested = found.diagnosis if found and found.diagnosis not in photo.labels else ""
            reason = "; ".join([*reasons, *([f"it is {SET_ASIDE[photo.split]}"] if photo.split in SET_ASIDE else [])])
            ranked.append((min(reasons.values()), Suspect(photo.name, photo.label, suggested, reason)))
    return Suspects([suspect for _, suspect in sorted(ranked)], sum(photo.digest in judged for photo in photos))
