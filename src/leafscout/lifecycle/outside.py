"""Lets DVC see what shapes a model from outside the workspace: the libraries' versions, and local weight files.

DVC watches only paths. So the catalog stage has links to these things among its outputs, and runs again when one of
them changes or breaks. It also writes their versions and digests into data/catalog, which every later stage reads.
"""

import importlib.metadata
import os
import re
from pathlib import Path

from leafscout.files import file_digest, remove, write_json, write_text
from leafscout.installation import PACKAGE
from leafscout.lifecycle.workspace import Workspace
from leafscout.params import Params
from leafscout.training.keys import library_versions
from leafscout.training.networks.pretrained import local_files


def _weights(params: Params) -> dict[str, Path | None]:
    """None where a param names published weights, and no file."""
    given = {
        "patches_weights": params.patches.backbone.weights,
        "classifier_weights": params.classifier.backbone.weights,
        "detector_weights": params.detector.weights,
    }
    paths = {name: Path(value).expanduser().absolute() for name, value in given.items()}
    joined = local_files(params.classifier.joined_with) if params.classifier.joined_with else []
    paths["joined_weights"] = joined[-1] if joined else Path()
    return {name: path if path.is_file() else None for name, path in paths.items()}


def _through_libraries() -> Path:
    """A path by way of each library's NAME-VERSION.dist-info folder, to the last. Any change of version breaks it.

    DVC fails on an output that is a broken link, so the output is a file at the end of this path, which goes missing.
    """
    place = route = PACKAGE
    for package, version in library_versions().items():
        site = Path(str(importlib.metadata.distribution(package).locate_file("")))
        folder = (site / f"{re.sub(r'[-.]', '_', package)}-{version}.dist-info").resolve()
        if folder.is_dir():
            route /= os.path.relpath(folder, place)
            place = folder
    return route


def link_outside(workspace: Workspace, params: Params) -> None:
    targets = _weights(params) | {"libraries": _through_libraries()}
    folder = workspace.output("links")
    folder.mkdir(exist_ok=True)
    for name, target in targets.items():
        remove(folder / name)
        if target:
            (folder / name).symlink_to(target)
        else:
            write_text(folder / name, "no local file\n")


def record_outside(path: Path, params: Params) -> None:
    digests = {name: file_digest(file) for name, file in _weights(params).items() if file}
    write_json(path, {"libraries": library_versions()} | digests)
