"""Pascal VOC XML."""

from xml.etree.ElementTree import Element

from leafscout.photos.formats.drawing import Drawing, shape, stated_size


def read(root: Element) -> list[Drawing]:
    shapes = tuple(
        shape(
            entry.findtext("name"),
            "rectangle",
            [float(entry.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")],
        )
        for entry in root.findall("object")
    )
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return [Drawing(root.findtext("filename", "").strip(), shapes, size)]
