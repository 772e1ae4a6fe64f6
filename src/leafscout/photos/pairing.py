"""Which photo an annotation belongs to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from leafscout.photos.folder_names import landmarks, split_in
from leafscout.photos.images import stem_of, stems_for
from leafscout.photos.inventory import suffix_of
from leafscout.photos.names import canonical, folded

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio's


class PhotoIndex:
    """Over names within one folder, with forward slashes."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.by_stem: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, name in enumerate(names):
            self.by_stem[stem_of(name)][name.rpartition("/")[0]].append(number)
        self.landmarks = frozenset().union(*(landmarks(name.rpartition("/")[0]) for name in names))

    def _folders_with(self, name: str) -> dict[str, list[int]]:
        file = folded(name.rpartition("/")[2])
        has_suffix = suffix_of(file)[1:2].isalpha()  # and so not the id plot.2
        stems = (file, *stems_for(file), UPLOAD_PREFIX.sub("", stem_of(file))) if has_suffix else (file,)
        return next((self.by_stem[one] for one in stems if one in self.by_stem), {})

    def namesakes(self, name: str) -> list[int]:
        """In whichever folder."""
        return [number for numbers in self._folders_with(name.replace("\\", "/")).values() for number in numbers]

    def _required(self, annotation: str, named: str) -> frozenset[str]:
        """What the photo's folders must be called: as the annotation says, or else as its own are."""
        if said := landmarks(named.rpartition("/")[0]) & self.landmarks:
            return said
        own = landmarks(annotation.rpartition("/")[0])
        if named and stem_of(named) != stem_of(annotation) and own.isdisjoint(self.landmarks):
            own = frozenset({canonical(stem_of(annotation)), split_in(stem_of(annotation))})  # instances_val.json
        return own & self.landmarks

    def find(self, annotation: str, named: str = "") -> list[int]:
        """The photos that fit best the name given inside the annotation or, without one, the annotation's own.

        A folder that holds photos rules out those of other folders: north/a.xml is never for south/a.jpg.
        """
        named = named.replace("\\", "/")
        wanted, required = named or annotation, self._required(annotation, named)
        folders, beside = self._folders_with(wanted), annotation.rpartition("/")[0]
        if beside in folders and "/" not in named and required <= landmarks(beside):
            folders = {beside: folders[beside]}
        candidates = [number for folder in folders if required <= landmarks(folder) for number in folders[folder]]
        if len(candidates) < 2:
            return candidates
        file = wanted.rpartition("/")[2]

        def fit(number: int) -> tuple[bool, int, bool]:
            name = self.names[number]
            folder, _, own_file = name.rpartition("/")
            shared = posixpath.commonpath([f"/{folder}", f"/{annotation}"])
            is_as_said = landmarks(folder) == required and bool(required)
            return is_as_said, len(shared), own_file in (file, file.rpartition(".")[0])

        fits = [fit(number) for number in candidates]
        best = max(fits)
        return [number for number, score in zip(candidates, fits, strict=True) if score == best]
