"""Files whose names show that they come from one press of the shutter."""

import re

VARIANT = re.compile(r"(?:.*/)?(.+)\.rf\.[0-9a-z]+[^/]*", re.IGNORECASE)  # Roboflow's, in any of its folders
BANDS = re.compile(
    r"(.*DJI_[\d_]+)_(?:MS_[A-Z]+|[DFTVWZ])\.\w+"  # DJI's Mavic
    r"|(.*DJI_\d{3})(?:0\.JPG|[1-5]\.TIF)"  # DJI's Phantom
    r"|(.*IMG_\d{4})_\d\d?\.TIFF?"  # MicaSense
    r"|(.+)_(?:RGB|NIR|GRE|GREEN|RED|REG|REDEDGE|BLUE)\.\w+",  # Parrot's Sequoia, and others
    re.IGNORECASE,
)


def shot_of(name: str) -> str:
    """The same for a photo's augmented variants, or for a drone's bands; empty for any other."""
    found = VARIANT.fullmatch(name) or BANDS.fullmatch(name)
    return next(filter(None, found.groups())) if found else ""
