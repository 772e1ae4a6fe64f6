"""The error that users see without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
