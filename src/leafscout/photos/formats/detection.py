"""Tells an annotation file's format from its content."""

from pathlib import Path

from ruamel.yaml import YAMLError

from leafscout.errors import LeafscoutError
from leafscout.photos.formats import coco, cvat, label_studio, labelme, voc, yolo
from leafscout.photos.formats.documents import parse_json, parse_xml
from leafscout.photos.formats.drawing import Drawing

SUFFIXES = {".json", ".xml", ".txt"}


def _read(path: Path) -> list[Drawing] | None:
    if path.suffix.lower() == ".txt":
        return yolo.read(path) if yolo.looks_like(path) else None
    if path.suffix.lower() == ".xml":
        root = parse_xml(path)
        reader = {"annotation": voc.read, "annotations": cvat.read}.get(root.tag)
        return reader(root) if reader else None
    document = parse_json(path)
    if isinstance(document, dict) and "shapes" in document:
        return labelme.read(document)
    if isinstance(document, dict) and {"images", "annotations"} <= document.keys():
        return coco.read(document)
    if isinstance(document, list) and document and isinstance(document[0], dict) and "data" in document[0]:
        return label_studio.read(document)
    return None


def read_drawings(path: Path) -> list[Drawing] | None:
    """One drawing for each photo that the file covers, or None where it is no annotation file."""
    try:
        return _read(path)
    except FileNotFoundError:
        raise LeafscoutError("missing: there is no such file") from None
    except KeyError as error:
        raise LeafscoutError(f"unreadable: the entry {error} is missing") from None
    except (OSError, ValueError, TypeError, IndexError, AttributeError, SyntaxError, YAMLError) as error:
        raise LeafscoutError(f"unreadable: {error}") from None
