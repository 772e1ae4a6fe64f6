"""Pascal VOC XML."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from leafscout.photos.formats.drawing import Drawing, Shape, answers_in, shape, stated_size


def _shape(entry: Element) -> Shape:
    edges = [float(entry.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]
    box = shape(entry.findtext("name"), "rectangle", edges)
    attributes = {part.findtext("name"): part.findtext("value") for part in entry.findall("attributes/attribute")}
    return replace(box, answers=answers_in(attributes)) if attributes else box


def read(root: Element) -> list[Drawing]:
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return [Drawing(root.findtext("filename", "").strip(), tuple(map(_shape, root.findall("object"))), size)]
