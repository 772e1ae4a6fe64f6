"""What gets jobs done: a DVC stage runs them here, and a Prefect flow runs them as tasks."""

from collections.abc import Callable, Iterable, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from leafscout.console import progress, say
from leafscout.training.cache import Job

# Faults that a retry may cure: a killed subprocess or a lost connection, but not bad input or a full disk.
PASSING_FAULTS = (ChildProcessError, ConnectionError, TimeoutError, InterruptedError)


class Driver(Protocol):
    """Gets jobs done, `workers` at a time on one machine. Results stay in the cache until they are asked for."""

    def __call__(self, title: str, jobs: Sequence[Job[Any]], workers: int = 1) -> None: ...


def work_through(title: str, jobs: Sequence[Job[Any]], run: Callable[[list[Job[Any]]], Iterable[object]]) -> None:
    """Show the progress of `run`, which does the jobs not yet done and yields as each ends."""
    distinct = {job.folder: job for job in jobs}.values()
    if waiting := [job for job in distinct if not job.done]:
        say(f"{title}: {len(waiting)} to do, {len(distinct) - len(waiting)} done before")
        with threadpool_limits(1, "blas"):  # its idle threads would spin on the cores that the networks need
            for _ in progress(run(waiting), title, len(waiting)):
                pass


def run_here(title: str, jobs: Sequence[Job[Any]], workers: int = 1) -> None:
    # Daemon threads, so that Ctrl-C does not wait for a fit to end.
    with ThreadPool(workers) as pool:
        work_through(title, jobs, lambda waiting: pool.imap_unordered(Job.ensure, waiting))
        # Each holds OpenVINO's requests, and must let go of them before Python begins to exit.
        pool.close()
        pool.join()
