"""What an annotation tool drew on one photo, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import MAX_PIXELS
from leafscout.photos.names import canonical

Kind = Literal["rectangle", "polygon", "linestrip", "mask"]  # LabelMe's names
CVATS_OWN = {"rotation", "track_id", "keyframe", "outside", "z_order"}  # attributes, in its other formats
MALFORMED = (KeyError, ValueError, TypeError, IndexError, AttributeError, OverflowError, OSError)


class Answer(NamedTuple):
    """A choice or an attribute, such as `disease: rust` or `quality: blurry`."""

    question: str
    value: str


@dataclass(frozen=True, slots=True)
class Shape:
    name: str
    kind: Kind
    points: np.ndarray  # n x 2; two opposite corners for a rectangle or a mask
    bitmap: bytes = b""  # a mask's PNG, which fills its corners
    group: object = None  # shapes of one name and group are parts of one region
    answers: tuple[Answer, ...] = ()


@dataclass(frozen=True, slots=True)
class Drawing:
    photo: str  # as the annotation names it; empty where only the file's own name tells
    shapes: tuple[Shape, ...] = ()
    size_wh: tuple[int, int] | None = None  # of the photo as the tool saw it
    relative: bool = False  # points are fractions of the photo, not pixels
    tags: tuple[str, ...] = ()  # labels of the whole photo
    model_labelled: bool = False  # a suggestion that nobody has corrected
    answers: tuple[Answer, ...] = ()  # about the whole photo
    unread: tuple[str, ...] = ()  # the kinds of marks on it that are not read
    fault: str = ""  # why its record could not be read
    is_test: bool = False
    numbered: bool = False  # its shapes go by numbers, for want of a class list

    @property
    def names(self) -> set[str]:
        """All that it says, as against where."""
        answers = [*self.answers, *(answer for shape in self.shapes for answer in shape.answers)]
        said = (*self.tags, *(shape.name for shape in self.shapes), *(answer.value for answer in answers))
        return set(map(canonical, said))


def fault_of(error: Exception) -> str:
    if isinstance(error, LeafscoutError):
        return str(error)
    if isinstance(error, KeyError):
        return f"unreadable: the entry `{error.args[0]}` is missing"
    return "unreadable: a value is missing, or is not of the kind that its format requires"


def record(photo: object, read: Callable[..., Drawing], *arguments: object) -> Drawing:
    """One photo's part of a file that covers many. A fault in it costs no other photo."""
    try:
        return read(*arguments)
    except (LeafscoutError, *MALFORMED) as error:
        return Drawing(str(photo), fault=fault_of(error))


def answers_in(attributes: Mapping[Any, Any] | None) -> tuple[Answer, ...]:
    """Those given in words. A ticked box is an answer by its own name, as in `rust: true`."""
    answers = []
    for question, value in (attributes or {}).items():
        text = "" if question in CVATS_OWN else str(value or "").strip()
        if text.lower() == "true":
            answers.append(Answer("flags", str(question)))
        elif text.lower() not in ("", "false", "__undefined__") and isinstance(value, str):
            answers.append(Answer(str(question), text))
    return tuple(answers)


def shape(name: object, kind: Kind, points: Any, group: object = None, bitmap: bytes = b"") -> Shape:
    array = np.array(points, float).reshape(-1, 2)
    if not len(array) or not np.isfinite(array).all():
        raise LeafscoutError(f"the shape `{name}` has no usable coordinates")
    if name is None or not str(name).strip():
        raise LeafscoutError("a shape has no name")
    return Shape(str(name), kind, array, bitmap, group)


def separate_points(name: object, points: Any) -> list[Shape]:
    return [shape(name, "linestrip", point) for point in shape(name, "linestrip", points).points]


def bitmap_shape(name: object, inside: np.ndarray, origin_xy: tuple[float, float] = (0, 0)) -> Shape:
    levels = np.ascontiguousarray(inside > 0, np.uint8) * np.uint8(255)
    x, y, width, height = cv2.boundingRect(levels)
    if not width:
        raise LeafscoutError(f"the mask shape `{name}` is empty")
    png = cv2.imencode(".png", levels[y : y + height, x : x + width])[1].tobytes()
    return shape(name, "mask", np.add([(x, y), (x + width, y + height)], origin_xy), bitmap=png)


def run_lengths(counts: Any, rows: int, columns: int) -> np.ndarray:
    """Runs of 0 and 1 in turn, row after row."""
    if rows * columns > MAX_PIXELS or sum(counts) != rows * columns:
        raise LeafscoutError("a run-length mask does not match its size")
    return np.repeat((np.arange(len(counts)) % 2).astype(np.uint8), counts).reshape(rows, columns)


def ellipse(centre_xy: Any, radii_xy: Any) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.asarray(centre_xy) + np.c_[np.cos(angles), np.sin(angles)] * radii_xy


def corners(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)


def rotated(points: np.ndarray, degrees: float, pivot_xy: Any) -> np.ndarray:
    """Clockwise on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - pivot_xy) @ np.array([[cos, sin], [-sin, cos]]) + pivot_xy


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None
