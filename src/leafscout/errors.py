"""The error that users see without a traceback."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

NEARLY_FULL = 100e6  # bytes
DISK_FULL = "the disk is full, or nearly. Make room and run again; finished work is kept."


class LeafscoutError(Exception):
    """Something that the user can put right. The message names the file, the cause and the way out."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input, and faults such as a full disk, into a message and exit status 1."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        yield
    except (LeafscoutError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        # The frameworks and SQLite each have an error of their own for this.
        if shutil.disk_usage(".").free < NEARLY_FULL:
            sys.exit(f"Error: {DISK_FULL}")
        raise
