"""Finds which choice, attribute or tag names the disease, among all that an export holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from leafscout.photos.entry import Entry, Listing
from leafscout.photos.formats.drawing import Answer, Drawing
from leafscout.photos.names import SYMPTOM, Meanings, canonical, is_generic, words_of
from leafscout.photos.problems import some
from leafscout.photos.record import HEALTHY

NO_QUESTION = "none"  # in `labels.question`
ABOUT_DISEASE = {"disease", "diseases", "diagnosis", "pathogen", "pest", "pathology", "disorder", "stress"}
NOT_ABOUT_WHICH = {"severity", "level", "stage", "score", "grade", "confidence", "present", "has"}
UNNAMED_QUESTIONS = {"choice", "choices", "label", "labels", "class", "category", "tag", "flags", "taxonomy"}
# Tags and answers about the picture or the work, never about the plant.
REMARKS = {
    *("blurry", "blurred", "blur", "sharp", "dark", "overexposed", "underexposed", "out_of_focus", "bad_quality"),
    *("occluded", "truncated", "difficult", "iscrowd", "reviewed", "checked", "done", "verified", "unsure"),
}


def _answers_by_question(drawings: Sequence[Drawing]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for drawing in drawings:
        for answer in (*drawing.answers, *(answer for shape in drawing.shapes for answer in shape.answers)):
            if canonical(answer.value) not in REMARKS:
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
        return [value for value in chosen if canonical(value) not in REMARKS or canonical(value) in meanings.given]

    shapes = []
    for shape in drawing.shapes:
        own_name = SYMPTOM if is_generic(meanings.shape(shape.name)) else shape.name
        names = [name for name in values(shape.answers) if not is_generic(name)]
        is_diseased_leaf = values(shape.answers) and not meanings.names_a_disease(own_name)
        names = names or [SYMPTOM if is_diseased_leaf else own_name]
        shapes += [replace(shape, name=name) for name in names]
    tags = values(drawing.answers) or [tag for tag in drawing.tags if canonical(tag) not in ABOUT_DISEASE]
    return replace(drawing, shapes=tuple(shapes), tags=tuple(tags))


def _drop_remarks(listing: Listing, marked: Sequence[Entry], meanings: Meanings) -> None:
    for entry in marked:
        tags = entry.drawing.tags if entry.drawing else ()
        remarks = [tag for tag in tags if canonical(tag) in REMARKS and canonical(tag) not in meanings.given]
        if entry.drawing and remarks:
            listing.not_read(entry.name, f"its tag `{remarks[0]}`, which is no label")
            entry.drawing = replace(entry.drawing, tags=tuple(tag for tag in tags if tag not in remarks))


def read_answers(listing: Listing, meanings: Meanings, setting: str | None, has_labels: bool = False) -> None:
    """`has_labels` says that a table gives them, so that an export need not."""
    marked = [entry for entry in listing.entries if entry.drawing]
    _drop_remarks(listing, marked, meanings)
    drawings = [entry.drawing for entry in marked if entry.drawing]
    if not (asked := _answers_by_question(drawings)):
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


def label_by_tags(listing: Listing, meanings: Meanings) -> None:
    """A tag names the disease where the shapes only mark it, as a `lesion` does."""
    drawings = [entry.drawing for entry in listing.entries if entry.drawing]
    drawn = {meanings.shape(shape.name) for drawing in drawings for shape in drawing.shapes}
    clashes: dict[str, str] = {}
    for entry in listing.entries:
        drawing = entry.drawing
        if entry.labels is not None or not drawing or drawing.model_labelled:
            continue
        tags = [tag for tag in drawing.tags if meanings.names_a_disease(tag)]
        named = [shape.name for shape in drawing.shapes if meanings.names_a_disease(shape.name)]
        if tags and not named:
            entry.labels = tuple(tag for tag in drawing.tags if tag in tags or meanings.label(tag) == HEALTHY)
            listing.took("labels", "the annotations")
        elif named:
            clashes |= {canonical(tag): canonical(named[0]) for tag in tags if meanings.shape(tag) not in drawn}
    if clashes:
        tag, name = min(clashes.items())
        listing.stop(
            f"photos tagged {some(sorted(clashes))} have shapes named otherwise, such as {name}. Say which is the "
            f"disease in `labels.map`, as in --set 'labels.map={{{name}: symptom}}' or 'labels.map={{{tag}: ignore}}'"
        )
