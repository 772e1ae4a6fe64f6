"""Every file under a folder. Those that are passed over are named, with the reason."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from leafscout.errors import file_fault
from leafscout.photos import decoding
from leafscout.photos.entry import Listing
from leafscout.photos.names import folded

PICTURES = "leafscout_pictures"  # the folder that `diagnose` draws in
MASKS = "leafscout_masks"  # and the one for its masks, which are a model's and must never pass for labels
SYSTEM_FOLDERS = {"$recycle.bin", "recycler", "system volume information", "lost+found", "#recycle", "#snapshot"}
# What file managers and archivers leave about. It is nobody's data, and is not named.
LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
WORKSPACE = (
    *("data/raw", "data/raw.dvc", "data/inbox", "data/taken", "data/links", "data/identity", "data/decisions.jsonl"),
    *("data/catalog", "data/patches", "data/*_fits", "data/champions", "data/champions.dvc", "src/leafscout"),
    *("dvc.yaml", "dvc.lock", "params.yaml", "flows", "stages", "models", "reports", "mlflow.db", "mlartifacts"),
)
OWN = "it is leafscout's own"


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (several times as fast)


def _is_litter(name: str) -> bool:
    return name.startswith(("._", "~$")) or name.lower() in LITTER


def _is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """A pattern is a name, or the end of a path."""
    return any(fnmatchcase(f"/{folded(name)}", f"*/{folded(pattern).strip('/')}") for pattern in patterns)


def _why_not_entered(path: Path, own: set[Path]) -> str:
    if path in own or path.name in (PICTURES, MASKS):
        return OWN
    return "a hidden or system folder" if path.name[0] == "." or path.name.lower() in SYSTEM_FOLDERS else ""


def walk(root: Path, listing: Listing, exclude: Sequence[str] = ()) -> Iterator[str]:
    """The files to be read, by their paths within `root`, with forward slashes."""

    def unreadable(error: OSError) -> None:
        listing.leave_out(os.path.relpath(error.filename, root), file_fault(error))

    seen = set()
    own: set[Path] = set()
    for parent, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        within = Path(parent).relative_to(root).as_posix()
        prefix = "" if within == "." else f"{within}/"
        if (real := os.path.realpath(parent)) in seen:
            listing.not_read(prefix, "a link to a folder that is read under another name")
            folders.clear()
            continue
        seen.add(real)
        if "dvc.yaml" in files and Path(parent, "src", "leafscout").is_symlink():
            own.update(path for pattern in WORKSPACE for path in Path(parent).glob(pattern))
        entered = []
        for name in sorted(name for name in folders if not _is_litter(name)):
            if _is_excluded(prefix + name, exclude):
                listing.not_read(f"{prefix}{name}/", "it is in `labels.exclude`")
            elif reason := _why_not_entered(Path(parent, name), own):
                listing.not_read(f"{prefix}{name}/", reason)
            else:
                entered.append(name)
        folders[:] = entered
        for name in sorted(name for name in files if not _is_litter(name)):
            if exclude and _is_excluded(prefix + name, exclude):
                listing.not_read(prefix + name, "it is in `labels.exclude`")
            elif own and Path(parent, name) in own:
                listing.not_read(prefix + name, OWN)
            elif name[0] != ".":
                yield prefix + name
            elif suffix_of(name) in decoding.SUFFIXES:
                listing.not_read(prefix + name, "a hidden file")
