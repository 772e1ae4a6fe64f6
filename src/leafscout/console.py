"""Messages and progress, on standard error so that standard output holds results only."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
LOG_SECONDS = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def as_markdown(text: str) -> str:
    """For Prefect's and MLflow's pages, where users' text must stay text."""
    return re.sub(r"([\\`*_<>\[\]&!|])", r"\\\1", text)


def progress(items: Iterable[T], title: str, total: int) -> Iterator[T]:
    """Yield the items, with a bar on a terminal and an occasional line in a log."""
    if sys.stderr.isatty() and total > 1:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track

        yield from track(items, escape(title), total, console=Console(stderr=True), transient=True)
        return
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > LOG_SECONDS:
            say(f"{title}: {done} of {total}")
            last = time.monotonic()
