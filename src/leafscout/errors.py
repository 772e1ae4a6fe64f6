"""The error that users see without a traceback."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NEARLY_FULL = 100e6  # bytes
DISK_FULL = "the disk is full, or nearly. Make room and run again; finished work is kept."
NEEDS_UPGRADE = "this workspace is from an earlier leafscout. Run `leafscout upgrade` in it, and then this again."
QUIET_LIBRARIES = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


class LeafscoutError(Exception):
    """Something that the user can put right. The message names the file, the cause and the way out."""


def file_fault(error: OSError) -> str:
    """Why a file could not be opened."""
    if isinstance(error, FileNotFoundError):
        return "missing: there is no such file"
    return f"unreadable: {(error.strerror or 'the system refused').lower()}"


def is_nearly_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < NEARLY_FULL


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input, and faults such as a full disk, into a message and exit status 1. For a whole program only."""
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # damaged metadata
    for name, value in QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        yield
    except (LeafscoutError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        # The frameworks and SQLite each have an error of their own for this.
        if is_nearly_full(Path()):
            sys.exit(f"Error: {DISK_FULL}")
        raise
