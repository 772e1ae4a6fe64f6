"""A kit: one folder that holds a model and the code that diagnoses with it, for pip to install."""

import shutil
from importlib.metadata import version
from pathlib import Path

from leafscout import __version__
from leafscout.diagnosis.bundle import IN_KIT, copy_bundle
from leafscout.diagnosis.model import Model
from leafscout.errors import LeafscoutError
from leafscout.files import replacing
from leafscout.installation import PACKAGE
from leafscout.reporting.pages import write_page

FOLDERS = ("cli", "diagnosis", "photos", "reporting")
FILES = ("__init__.py", "console.py", "errors.py", "files.py", "installation.py", "params.py", "py.typed")
# Each at the version that is installed here, so that the kit gives the same diagnoses.
PACKAGES = (
    *(
        "beautifulsoup4",
        "defusedxml",
        "filelock",
        "jinja2",
        "numpy",
        "openpyxl",
        "openvino",
        "pillow",
        "pillow-heif",
    ),
    *("pydantic", "rich", "ruamel.yaml", "threadpoolctl", "typer"),
)


def kit_requirements() -> list[str]:
    """OpenCV comes without its windows, and so needs no libGL."""
    pinned = [f"{package}=={version(package)}" for package in PACKAGES]
    return sorted([*pinned, f"opencv-python-headless=={version('opencv-python')}"])


def _copy_code(target: Path) -> None:
    for name in FOLDERS:
        shutil.copytree(PACKAGE / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copyfile(PACKAGE / name, target / name)


def export_kit(model: Model, folder: Path) -> None:
    folder = folder.resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise LeafscoutError(f"{folder} is not empty: choose a new folder for the kit")
    with replacing(folder) as draft:
        _copy_code(draft / "src" / "leafscout")
        copy_bundle(model.folder, draft / IN_KIT)
        facts = {"model": model, "version": __version__, "requirements": kit_requirements()}
        write_page(draft / "pyproject.toml", "kit/pyproject.toml.jinja", **facts)
        write_page(draft / "README.md", "kit/README.md.jinja", **facts)
