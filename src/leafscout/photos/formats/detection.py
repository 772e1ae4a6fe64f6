"""Tells an annotation file's format from its content."""

from pathlib import Path
from typing import Any

from leafscout.errors import LeafscoutError, file_fault
from leafscout.photos.formats import coco, cvat, label_studio, labelme, voc, yolo
from leafscout.photos.formats.class_lists import ClassLists
from leafscout.photos.formats.documents import parse_json, parse_xml
from leafscout.photos.formats.drawing import MALFORMED, Drawing, fault_of

SUFFIXES = {".json", ".xml", ".txt"}


def _from_json(document: Any) -> list[Drawing] | None:
    if isinstance(document, dict) and "shapes" in document:
        return labelme.read(document)
    if isinstance(document, dict) and {"images", "annotations"} <= document.keys():
        return coco.read(document)
    if isinstance(document, dict) and {"data", "annotations"} <= document.keys():
        return label_studio.read([document])
    records = list(document.values()) if isinstance(document, dict) else document
    keys = set(records[0]) if isinstance(records, list) and records and isinstance(records[0], dict) else set()
    if isinstance(document, list) and "data" in keys:
        return label_studio.read(document)
    if {"filename", "regions"} <= keys or (isinstance(document, dict) and "_via_img_metadata" in document):
        raise LeafscoutError("this is VIA's own JSON, which is not read; export as COCO")
    if isinstance(document, list) and {"image", "id"} <= keys:
        raise LeafscoutError("this is Label Studio's JSON-MIN, which is not read; export as JSON")
    return None


def _read(path: Path, lists: ClassLists) -> list[Drawing] | None:
    if path.suffix.lower() == ".txt":
        return yolo.read(path, lists.for_rows(path.parent)) if yolo.looks_like(path) else None
    if path.suffix.lower() == ".xml":
        root = parse_xml(path)
        reader = {"annotation": voc.read, "annotations": cvat.read}.get(root.tag)
        return reader(root) if reader else None
    return _from_json(parse_json(path))


def read_drawings(path: Path, lists: ClassLists) -> list[Drawing] | None:
    """One drawing for each photo that the file covers, or None where it is in no format that is known."""
    try:
        return _read(path, lists)
    except MALFORMED as error:
        is_the_files = isinstance(error, OSError) and error.errno
        raise LeafscoutError(file_fault(error) if is_the_files else fault_of(error)) from None  # type: ignore[arg-type]
