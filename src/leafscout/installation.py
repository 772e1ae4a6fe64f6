"""Where this installation's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IS_KIT = not (PACKAGE / "lifecycle").is_dir()
IS_WHEEL = (PACKAGE / "template").is_dir()
# What a workspace is made from. A wheel carries these files, and a checkout has them at its root.
TEMPLATE = PACKAGE / "template" if IS_WHEEL else PACKAGE.parents[1]


def template_file(name: str) -> Path:
    """A wheel holds the ignore files without their dots, since DVC refuses a dependency that has a .dvcignore."""
    return TEMPLATE / (name.removeprefix(".") if IS_WHEEL else name)
