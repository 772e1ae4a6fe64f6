"""What labels, shape names and mask values mean."""

import re
import unicodedata
from urllib.parse import quote

from leafscout.params import LabelParams
from leafscout.photos.record import HEALTHY

BACKGROUND, IGNORE = "background", "ignore"
SYMPTOM = "symptom"  # of whichever disease the photo is labelled with
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\u00ad\u200b\u200e\u200f\ufeff]")
UNPRINTABLE = re.compile(r"[\x00-\x1f\x85\u2028\u2029\udc80-\udcff]")
BUILT_IN = {"leaf": BACKGROUND, "plant": BACKGROUND, "soil": BACKGROUND}


def printable(name: str) -> str:
    """A file's name as one line of text. Control characters, and bytes that are not UTF-8, are written like %E9."""
    return UNPRINTABLE.sub(lambda found: quote(found[0], errors="surrogateescape"), name)


def canonical(name: object) -> str:
    """One spelling for "Gray Mold", "gray-mold" and "gray_mold"; and for "[255, 0, 0]" and "255,0,0"."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    text = INVISIBLE.sub("", text)
    if re.fullmatch(r"[\[(]?\s*\d+\s*,\s*\d+\s*,\s*\d+\s*[\])]?", text):
        colour = [str(int(part)) for part in re.findall(r"\d+", text)]
        return colour[0] if len(set(colour)) == 1 else ",".join(colour)
    return re.sub(r"[\s_-]+", "_", text).strip("_.")


class Meanings:
    """The params' one mapping, from names and values to a disease, healthy, background or ignore."""

    def __init__(self, params: LabelParams) -> None:
        self.given = {canonical(key): canonical(value) for key, value in params.map.items()}
        self.given[canonical(params.healthy)] = HEALTHY

    def shape(self, name: object) -> str:
        key = canonical(name)
        return self.given.get(key) or BUILT_IN.get(key, key)

    def label(self, name: object) -> str:
        """A photo's label. Classes 0 and 1 in a table have nothing to do with a mask's values 0 and 1."""
        key = canonical(name)
        meaning = self.given.get(key, key)
        return "" if meaning == IGNORE else key if meaning in (BACKGROUND, SYMPTOM) else meaning
