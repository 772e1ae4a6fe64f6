"""What labels, shape names and mask values mean."""

import difflib
import functools
import re
import unicodedata
from urllib.parse import quote

from leafscout.params import LabelParams
from leafscout.photos.record import HEALTHY

BACKGROUND, IGNORE = "background", "ignore"
SYMPTOM = "symptom"  # of whichever disease the photo is labelled with
PLANT = "plant"  # tissue without symptoms. It is background to all but severity.
NOT_DISEASES = {BACKGROUND, IGNORE, HEALTHY, SYMPTOM}
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\u00ad\u200b\u200e\u200f\ufeff]")
UNPRINTABLE = re.compile(r"[\x00-\x1f\x85\u2028\u2029\udc80-\udcff]")
PLANT_NAMES = {"leaf", PLANT}
BUILT_IN = dict.fromkeys([*PLANT_NAMES, "soil"], BACKGROUND)
# As R, pandas, Excel and databases write a missing value. Letter case matters: Na is sodium.
MISSING = {
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NULL",
    "null",
    "?",
    "#REF!",
    "#VALUE!",
    "#NAME?",
    "#DIV/0!",
}
UNKNOWN = "?"
NEGATIONS = {"not", "non", "no", "un"}
HEDGES = {"almost", "less", "mostly", "nearly", "partially", "partly", "semi", "and", "or", "to", "vs", "versus"}
OTHER_WORDS_FOR_HEALTHY = {
    *("normal", "control", "none", "no", "negative", "ok", "good", "clean", "fresh", "asymptomatic", "symptomless"),
    *("no_disease", "nodisease", "not_diseased", "non_diseased", "disease_free", "uninfected", "no_symptoms"),
    *("sano", "sana", "saudavel", "saudável", "sain", "saine", "gesund", "sehat", "健康"),
}
# A name made only of these says that something is wrong, but not what.
SYMPTOM_WORDS = {
    *("symptom", "symptomatic", "lesion", "spot", "pustule", "disease", "diseased", "infected", "infection", "sick"),
    *("unhealthy", "damage", "damaged", "defect", "affected", "area", "region", "roi", "object", "foreground", "mask"),
}
# Only ever a reason to ask: a disease may be called anything.
DISEASE_WORDS = {
    *("rust", "blight", "mildew", "spot", "rot", "mosaic", "scab", "mold", "mould", "wilt", "virus", "canker", "smut"),
    *("anthracnose", "miner", "blast", "blotch", "curl", "scorch", "streak", "septoria", "cercospora", "fusarium"),
}


def printable(name: str) -> str:
    """A file's name as one line of text. Control characters, and bytes that are not UTF-8, are written like %E9."""
    return UNPRINTABLE.sub(lambda found: quote(found[0], errors="surrogateescape"), name)


def folded(name: str) -> str:
    """A file's name as Windows and macOS compare it, without letter case or the form of accents."""
    return unicodedata.normalize("NFC", name).casefold()


def canonical(name: object) -> str:
    """One spelling for "Gray Mold" and "gray-mold"; for "[255, 0, 0]" and "255,0,0"; and for "1.0" and "1"."""
    return _canonical(str(name))


@functools.lru_cache(maxsize=4096)
def _canonical(name: str) -> str:
    text = INVISIBLE.sub("", unicodedata.normalize("NFKC", name).casefold()).strip()
    if re.fullmatch(r"[\[(]?\s*\d+\s*,\s*\d+\s*,\s*\d+\s*[\])]?", text):
        colour = [str(int(part)) for part in re.findall(r"\d+", text)]
        return colour[0] if len(set(colour)) == 1 else ",".join(colour)
    if number := re.fullmatch(r"(-?\d+)(\.0*)?|(-\d+\.\d+)", text):
        return number[1] or number[3]
    return re.sub(r"[\s_-]+", "_", text).strip("_.")


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """The runs of letters in "obj_Test_data" or "train2017"."""
    return tuple(re.findall(r"[^\W\d_]+", canonical(name)))


def is_generic(name: str) -> bool:
    """Such as "lesions" or "diseased area"."""
    words = words_of(name)
    return bool(words) and all(word.removesuffix("s") in SYMPTOM_WORDS for word in words)


def sounds_like_a_disease(name: str) -> bool:
    return any(word.removesuffix("s") in DISEASE_WORDS or word in DISEASE_WORDS for word in words_of(name))


def may_mean_healthy(label: str) -> bool:
    """Such as "helthy", "normal" or "mostly_healthy"."""
    words = words_of(label)
    if not OTHER_WORDS_FOR_HEALTHY.isdisjoint([label, *words]):
        return True
    if not NEGATIONS.isdisjoint(words) or label.startswith(("un", "non", "not")):
        return False
    others = {word for word in words if "unhealthy" not in word}
    return any(HEALTHY in word for word in others) or bool(difflib.get_close_matches(HEALTHY, others, cutoff=0.8))


class Meanings:
    """The params' one mapping, from names and values to a disease, healthy, plant, background or ignore."""

    def __init__(self, params: LabelParams) -> None:
        self.given = {canonical(key): canonical(value) for key, value in params.map.items()}
        self.given[canonical(params.healthy)] = HEALTHY
        mapped_to_plant = {key for key, meaning in self.given.items() if meaning == PLANT}
        self.plant_names = (PLANT_NAMES - self.given.keys()) | mapped_to_plant
        self.given |= dict.fromkeys(mapped_to_plant, BACKGROUND)
        self.healthy_words = {HEALTHY, canonical(params.healthy)}

    def _meaning(self, name: object) -> str:
        key = canonical(name)
        if key in self.given:
            return self.given[key]
        if str(name).strip() in MISSING:
            return IGNORE
        words = words_of(key)
        ends = {*words[:1], *words[-1:]}  # as in Tomato___healthy and "Healthy Leaf"
        says_healthy = bool(ends & self.healthy_words) and (NEGATIONS | HEDGES).isdisjoint(words)
        return HEALTHY if says_healthy else key

    def shape(self, name: object) -> str:
        key = canonical(name)
        return BUILT_IN[key] if key in BUILT_IN and key not in self.given else self._meaning(name)

    def is_plant(self, name: object) -> bool:
        return canonical(name) in self.plant_names

    def label(self, name: object) -> str:
        """A photo's label. Classes 0 and 1 in a table have nothing to do with a mask's values 0 and 1."""
        meaning = self._meaning(name)
        return "" if meaning == IGNORE else canonical(name) if meaning in (BACKGROUND, SYMPTOM) else meaning

    def names_a_disease(self, name: object) -> bool:
        """Whether a shape or a tag of this name says which disease it is."""
        meaning = self.shape(name)
        return meaning not in NOT_DISEASES and (canonical(name) in self.given or not is_generic(meaning))
