"""Gives each photo in a folder its mask or drawing, and names every file that found no photo."""

import re
from collections.abc import Sequence
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.photos import tables
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.folder_names import split_in
from leafscout.photos.formats import detection
from leafscout.photos.formats.class_lists import ClassLists
from leafscout.photos.formats.drawing import Drawing
from leafscout.photos.images import stem_of
from leafscout.photos.inventory import suffix_of
from leafscout.photos.names import printable
from leafscout.photos.pairing import PhotoIndex
from leafscout.photos.problems import some
from leafscout.photos.split_lists import read_split_list

SUGGESTIONS = "suggestions.csv"  # the list that `suggest` writes beside its guesses
WORKBOOKS = {".xlsx", ".xls", ".ods", ".xlsm"}
ARCHIVES = {".zip", ".tar", ".gz", ".7z", ".rar"}
SIDECARS = {".xmp", ".aae", ".mov", ".mp4", ".thm"}  # that cameras put beside a photo
SIGN_OF_LABELS = re.compile(rb'\.(jpe?g|png|tiff?|webp|heic|bmp)\b|"(bbox|segmentation|points|polygon)"', re.IGNORECASE)
BRUSH_EXPORT = re.compile(r"task-\d+-annotation-\d+")
BRUSH_ADVICE = "Label Studio's PNG export does not say which photo a mask is for; export as JSON, which has the strokes"


class Attacher:
    def __init__(self, listing: Listing, root: Path, lists: ClassLists) -> None:
        self.listing, self.root, self.lists = listing, root, lists
        self.entries = listing.entries
        self.index = PhotoIndex([entry.name for entry in self.entries])
        self.for_any_photo: list[str] = []  # files that were not read, and may label whichever photo
        self.two_masks: list[str] = []

    def _name_of(self, path: Path) -> str:
        return printable(path.relative_to(self.root).as_posix())

    def _may_hold_labels(self, name: str) -> bool:
        """Whether its start speaks of images or shapes or, in a table, has the id of a photo."""
        try:
            with (self.root / name).open("rb") as stream:
                start = stream.read(100_000).replace(b"\0", b"")
        except OSError:
            return True
        cells = re.split(r"[,;|\t\r\n]", start.decode(errors="replace")) if suffix_of(name) in tables.SUFFIXES else []
        return bool(SIGN_OF_LABELS.search(start)) or any(self.index.namesakes(cell.strip('" ')) for cell in cells)

    def _cast_doubt(self, name: str, may_cover_many: bool = True) -> None:
        """No photo that this file may label can be taken as healthy for want of a label."""
        if own := self.index.find(printable(name)):
            for number in own:
                self.entries[number].doubt = f"{name} is not read"
        elif may_cover_many:
            self.for_any_photo.append(name)

    def _photo_for(self, name: str, named: str, matches: Sequence[int]) -> Entry | None:
        if len(matches) == 1:
            return self.entries[matches[0]]
        cause = f"could be for {some([self.entries[number].name for number in matches])}" if matches else "has no photo"
        self.listing.leave_out(name, f"the annotation{named and f' of {named}'} {cause}")
        for number in self.index.namesakes(named or name):
            self.entries[number].doubt = f"{name} may be its annotation"
        return None

    def _add_mask(self, mask: Entry) -> None:
        matches = self.index.find(mask.name)
        is_picture = mask.inspection and mask.inspection.content == "photo" and not mask.inspection.is_one_band
        if not matches:
            advice = BRUSH_ADVICE if BRUSH_EXPORT.search(mask.name) else "looks like a mask, but no photo has its name"
            self.listing.leave_out(mask.name, advice)
            self.for_any_photo.append(mask.name)
        elif not (entry := self._photo_for(mask.name, "", matches)):
            return
        elif is_picture:
            self.listing.not_read(mask.name, f"it is named as the mask of {entry.name}, but looks like a photo")
            entry.doubt = f"{mask.name} is not read"
        elif entry.annotation and not entry.drawing:
            self.two_masks.append(f"{self._name_of(entry.annotation)} and {mask.name}")
        else:
            if entry.annotation:
                self.listing.not_read(self._name_of(entry.annotation), f"the mask {mask.name} is read instead")
            entry.annotation, entry.drawing = mask.path, None
            entry.class_lists = tuple(self.lists.nearest(mask.path.parent))

    def _add_drawing(self, entry: Entry, name: str, drawing: Drawing) -> None:
        earlier = entry.drawing
        if drawing.fault:
            entry.fault = f"its annotation in {name}: {drawing.fault}"
        elif not (earlier and entry.annotation and earlier.names):
            entry.annotation, entry.drawing = self.root / name, drawing
        elif drawing.names in (set(), earlier.names):
            self.listing.not_read(name, f"for {entry.name}, {self._name_of(entry.annotation)} gives the same labels")
        else:
            both = f"{self._name_of(entry.annotation)} and {name}"
            entry.fault = f"{both} give it different labels; remove one, or name it in `labels.exclude`"

    def _add_document(self, name: str, may_pin: bool) -> bool:
        """False where it is in no annotation format that is known."""
        shown = printable(name)
        try:
            drawings = detection.read_drawings(self.root / name, self.lists)
        except LeafscoutError as error:
            own = self.index.find(shown)
            for number in own:
                self.entries[number].fault = f"its annotation {shown}: {error}"
            if not own:
                self.listing.leave_out(name, str(error))
                self.for_any_photo.append(shown)
            return True
        if drawings is None:
            return False
        # A file for one photo is paired by its own name first: photos get renamed, and the inside goes stale.
        by_own_name = self.index.find(shown) if len(drawings) == 1 else []
        if len(by_own_name) > 1 and drawings[0].photo:  # a.jpg and a.png
            by_own_name = [number for number in self.index.find(shown, drawings[0].photo) if number in by_own_name]
        is_test, paired = may_pin and not by_own_name and split_in(stem_of(shown)) == "test", 0
        for drawing in drawings:
            if drawing.fault and not drawing.photo:
                self.listing.leave_out(name, drawing.fault)
                self.for_any_photo.append(shown)
            elif entry := self._photo_for(shown, drawing.photo, by_own_name or self.index.find(shown, drawing.photo)):
                self._add_drawing(entry, name, drawing)
                paired += 1
                if is_test or drawing.is_test:
                    entry.split = "test"
                    self.listing.took("test photos", shown)
        if len(drawings) > 1 and not paired:
            self.for_any_photo.append(shown)
        if not drawings:
            self.listing.not_read(name, "it lists no photo")
        return True

    def _finish(self) -> None:
        if self.two_masks:
            self.listing.stop(
                f"{len(self.two_masks)} photos have two masks, such as {self.two_masks[0]}. Name the folder or "
                "the files that are not to be read in `labels.exclude`, as in --set 'labels.exclude=[leaf_masks]'"
            )
        if self.for_any_photo:
            files = some(list(dict.fromkeys(self.for_any_photo)), 3)
            doubt = f"{files} may hold its label; if not, name it in `labels.exclude`"
            for entry in self.entries:
                entry.doubt = entry.doubt or doubt
        for entry in self.entries:
            if entry.annotation and not self.for_any_photo:
                entry.doubt = ""  # its own annotation was read, so a namesake's orphan is not for it

    def _pass_over(self, name: str) -> None:
        suffix = suffix_of(name)
        if name.rpartition("/")[2] == SUGGESTIONS:
            reason = "it holds a model's guesses"
        elif suffix in tables.SUFFIXES | WORKBOOKS:
            reason = "a table, with `photo` and `label`, is read if it is the path given or is called photos.csv"
            self._cast_doubt(name, may_cover_many=suffix in WORKBOOKS or self._may_hold_labels(name))
        elif suffix in detection.SUFFIXES | {".jsonl", ".ndjson"}:
            reason = "it is in no annotation format that leafscout reads"
            self._cast_doubt(name, may_cover_many=self._may_hold_labels(name))
        elif suffix in (".yaml", ".yml"):
            reason = "it is not valid YAML with classes under `names`"
        elif suffix in ARCHIVES:
            reason = "unpack it first"
        else:
            reason = "it is no photo, annotation or table that leafscout reads"
            if suffix not in SIDECARS:
                self._cast_doubt(name, may_cover_many=False)
        self.listing.not_read(name, reason)

    def attach(self, masks: Sequence[Entry], others: Sequence[str], given: str) -> None:
        """`given` is the annotation file that the user chose, if any, which is then the only one."""
        for name in others:
            is_document = suffix_of(name) in detection.SUFFIXES
            if name != given and read_split_list(name, self.root, self.index, self.listing):
                continue
            if is_document and given not in ("", name):
                self.listing.not_read(name, f"{given} was given instead")
                self._cast_doubt(name, may_cover_many=self._may_hold_labels(name))
            elif not (is_document and self._add_document(name, may_pin=not given)):
                self._pass_over(name)
        for mask in masks:
            if given:
                self.listing.not_read(mask.name, f"{given} was given instead")
                self._cast_doubt(mask.name)
            else:
                self._add_mask(mask)
        self._finish()
