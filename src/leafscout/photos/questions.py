"""Finds which choice, attribute or tag names the disease, among all that an export holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from leafscout.photos.entry import Entry, Listing
from leafscout.photos.formats.drawing import Answer, Drawing
from leafscout.photos.names import SYMPTOM, Meanings, canonical, is_generic, sounds_like_a_disease, words_of
from leafscout.photos.problems import some
from leafscout.photos.record import HEALTHY

NO_QUESTION = "none"  # in `labels.question`
ABOUT_DISEASE = {"disease", "diseases", "diagnosis", "pathogen", "pest", "pathology", "disorder", "stress"}
NOT_ABOUT_WHICH = {"severity", "level", "stage", "score", "grade", "confidence", "present", "has"}
UNNAMED_QUESTIONS = {"choice", "choices", "label", "labels", "class", "category", "tag", "flags", "taxonomy", "type"}
# Tags and answers about the picture or the work, never about the plant.
REMARK_WORDS = {
    *("blurry", "blurred", "blur", "sharp", "focus", "overexposed", "underexposed", "quality", "duplicate", "skip"),
    *("occluded", "truncated", "difficult", "iscrowd", "review", "reviewed", "check", "checked", "verified", "todo"),
    *("done", "unsure", "uncertain", "dark"),
}
FILLERS = {"needs", "need", "to", "too", "is", "not", "out", "of", "in", "bad", "poor", "low", "good", "image", "photo"}


def _is_remark(name: str, meanings: Meanings) -> bool:
    words = set(words_of(name)) - FILLERS  # all of them, since sharp eyespot is a disease
    return bool(words) and words <= REMARK_WORDS and canonical(name) not in meanings.given


def _answers_by_question(drawings: Sequence[Drawing], meanings: Meanings) -> dict[str, set[str]]:
    found = defaultdict(set)
    for drawing in drawings:
        for answer in (*drawing.answers, *(answer for shape in drawing.shapes for answer in shape.answers)):
            if not _is_remark(answer.value, meanings):
                found[canonical(answer.question)].add(answer.value)
    return found


def _asks_only_whether(values: set[str], meanings: Meanings) -> bool:
    """Such as healthy or diseased."""
    return all(meanings.label(value) == HEALTHY or is_generic(value) for value in values)


def _choose(asked: dict[str, set[str]], drawn: set[str], has_labels: bool, meanings: Meanings) -> list[str]:
    """The questions that could be the one. `drawn` are the diseases that shapes name."""

    def is_about_disease(question: str) -> bool:
        words = set(words_of(question))
        return not ABOUT_DISEASE.isdisjoint(words) and NOT_ABOUT_WHICH.isdisjoint(words)

    def has_known_answer(question: str) -> bool:
        return any(meanings.label(value) in {HEALTHY, *drawn} for value in asked[question])

    likely = list(filter(is_about_disease, asked)) or list(filter(has_known_answer, asked))
    if likely or drawn or has_labels or not asked:
        return likely
    if len(asked) == 1 and UNNAMED_QUESTIONS.issuperset(asked):
        return list(asked)
    return [*asked, NO_QUESTION]


def _answered(drawing: Drawing, questions: Sequence[str], meanings: Meanings) -> Drawing:
    """With the answers as the names of its shapes, and as its tags."""

    def values(answers: Sequence[Answer]) -> list[str]:
        chosen = [answer.value for answer in answers if canonical(answer.question) in questions]
        chosen = [value for value in chosen if not is_generic(value)] or chosen
        return [value for value in chosen if not _is_remark(value, meanings)]

    shapes = []
    for shape in drawing.shapes:
        own_name = SYMPTOM if is_generic(meanings.shape(shape.name)) else shape.name
        names = [name for name in values(shape.answers) if not is_generic(name)]
        is_diseased_leaf = values(shape.answers) and not meanings.names_a_disease(own_name)
        names = names or [SYMPTOM if is_diseased_leaf else own_name]
        shapes += [replace(shape, name=name) for name in names]
    tags = values(drawing.answers) or [tag for tag in drawing.tags if canonical(tag) not in ABOUT_DISEASE]
    return replace(drawing, shapes=tuple(shapes), tags=tuple(tags))


def _drop_remarks(listing: Listing, marked: Sequence[Entry], meanings: Meanings, is_decided: bool) -> None:
    """`is_decided` says that the user has chosen the question, so that the other answers cast no doubt."""
    for entry in marked:
        tags, answers = (entry.drawing.tags, entry.drawing.answers) if entry.drawing else ((), ())
        said = [*tags, *(answer.value for answer in answers if not is_decided)]
        if said := [name for name in said if canonical(name) not in meanings.given]:
            entry.doubt = f"`{said[0]}` is not read as its label"  # which counts only if it is left without one
        remarks = [tag for tag in tags if _is_remark(tag, meanings)]
        if entry.drawing and remarks:
            listing.not_read(entry.name, f"its tag `{remarks[0]}`, which is no label")
            entry.drawing = replace(entry.drawing, tags=tuple(tag for tag in tags if tag not in remarks))


def read_answers(listing: Listing, meanings: Meanings, setting: str | None, has_labels: bool = False) -> None:
    """`has_labels` says that a table gives them, so that an export need not."""
    marked = [entry for entry in listing.entries if entry.drawing]
    _drop_remarks(listing, marked, meanings, is_decided=bool(setting))
    drawings = [entry.drawing for entry in marked if entry.drawing]
    if not (asked := _answers_by_question(drawings, meanings)):
        return
    names = {shape.name for drawing in drawings for shape in drawing.shapes}
    drawn = {meanings.shape(name) for name in names if meanings.names_a_disease(name)}
    described = {question: f"`{question}` ({some(sorted(values), 3)})" for question, values in asked.items()}
    whether = [question for question in asked if _asks_only_whether(asked[question], meanings)]
    which = {question: values for question, values in asked.items() if question not in whether}
    choices = [canonical(setting)] if setting else _choose(which, drawn, has_labels, meanings)
    if len(choices) > 1 or not {NO_QUESTION, *asked}.issuperset(choices):
        listing.stop(
            f"the annotations answer {some(list(described.values()), 10)}. Say which names the disease with "
            f"`labels.question`, as in --set labels.question={next(iter(which or asked))}, or {NO_QUESTION}"
        )
        return
    for question in sorted(which.keys() - choices):
        listing.not_read("", f"the answers to {described[question]}; if they name the disease, set `labels.question`")
    if used := [question for question in dict.fromkeys(choices + whether) if question in asked]:
        listing.took("labels", f"the annotations' answers to {some([f'`{question}`' for question in used])}")
        for entry in marked:
            entry.drawing = entry.drawing and _answered(entry.drawing, used, meanings)


def _ask_about_tags(listing: Listing, drawings: Sequence[Drawing], meanings: Meanings) -> None:
    """A tag that only ever goes with another name may be a second disease, or a remark, or the disease itself."""
    drawn = {meanings.shape(shape.name) for drawing in drawings for shape in drawing.shapes}
    alone, with_another = set(), {}
    for drawing in drawings:
        tags = {canonical(tag) for tag in drawing.tags if meanings.names_a_disease(tag)}
        shapes = {canonical(shape.name) for shape in drawing.shapes if meanings.names_a_disease(shape.name)}
        for tag in tags:
            if others := (tags | shapes) - {tag}:
                with_another[tag] = min(others)
            else:
                alone.add(tag)
    settled = alone | drawn | meanings.given.keys()
    if unknown := sorted(tag for tag in with_another if tag not in settled and not sounds_like_a_disease(tag)):
        tag = unknown[0]
        listing.stop(
            f"the tags {some(unknown)} always go with another name, such as {with_another[tag]}. Say what each is in "
            f"`labels.map`, as in --set 'labels.map={{{tag}: ignore}}', or {{{tag}: {tag}}} if it is a disease"
        )


def label_by_tags(listing: Listing, meanings: Meanings) -> None:
    """A tag names the disease, and a shape such as `lesion` then only marks it."""
    tagged = [(entry, entry.drawing) for entry in listing.entries if entry.drawing and not entry.drawing.model_labelled]
    _ask_about_tags(listing, [drawing for entry, drawing in tagged if entry.labels is None], meanings)
    in_folders = {HEALTHY, *(meanings.label(name) for entry in listing.entries for name in entry.labels or ())}
    for entry, drawing in tagged:
        tags = [tag for tag in drawing.tags if meanings.names_a_disease(tag) or meanings.label(tag) == HEALTHY]
        said = set(map(meanings.label, tags))
        drawn = {meanings.shape(shape.name) for shape in drawing.shapes}
        diseases = sorted(name for name in drawn if meanings.names_a_disease(name) and sounds_like_a_disease(name))
        if entry.labels:
            if said & in_folders and meanings.label(entry.labels[0]) not in said:
                entry.fault = f"contradiction: in the folder {entry.labels[0]}, but tagged {tags[0]}"
        elif said and diseases and said.isdisjoint(drawn):
            entry.fault = f"contradiction: tagged {tags[0]}, but its shapes mark {some(diseases)}"
        elif said - {HEALTHY} and not said <= drawn:
            entry.labels = tuple(tags)
            listing.took("labels", "the annotations")
