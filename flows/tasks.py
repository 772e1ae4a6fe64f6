"""Runs leafscout's jobs as Prefect tasks: in threads here, or on the Dask cluster that LEAFSCOUT_DASK names."""

import logging
import os
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

import environment  # noqa: F401  # isort: split
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ThreadPoolTaskRunner

from leafscout.pipeline import CORES, PASSING_FAULTS, Job, LeafscoutError, work_through

ON_A_CLUSTER = 64  # tasks submitted at once


def _may_pass(_task: object, _run: object, state: Any) -> bool:
    return isinstance(state.data, PASSING_FAULTS)


# Prefect's cache key would miss the files' contents. The jobs have their own.
run_job = task(Job.ensure, cache_policy=NO_CACHE, retries=2, retry_delay_seconds=5, retry_condition_fn=_may_pass)


def _without_traceback(record: logging.LogRecord) -> bool:
    """The message says all there is to say of bad input or a full disk."""
    if record.exc_info and isinstance(record.exc_info[1], LeafscoutError | OSError):
        record.exc_info = None
    return True


for logger in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
    logging.getLogger(logger).addFilter(_without_traceback)


def task_runner() -> Any:
    if address := os.environ.get("LEAFSCOUT_DASK"):
        import cloudpickle
        from prefect_dask import DaskTaskRunner

        # Each task carries its flow along, and the cluster cannot import this folder.
        for name in {"tasks", "training"} & sys.modules.keys():
            cloudpickle.register_pickle_by_value(sys.modules[name])
        return DaskTaskRunner(address=address)
    return ThreadPoolTaskRunner(max_workers=max(2, CORES))


def run_as_tasks(title: str, jobs: Sequence[Job[Any]], workers: int = 1) -> None:
    limit = ON_A_CLUSTER if os.environ.get("LEAFSCOUT_DASK") else workers

    def submit(waiting: list[Job[Any]]) -> Any:
        running: deque[Any] = deque()
        for job in waiting:
            if len(running) >= limit:
                yield running.popleft().result()
            running.append(run_job.with_options(name=title, task_run_name=_literal(job.name)).submit(job))
        yield from (future.result() for future in running)

    work_through(title, jobs, submit)


def _literal(name: str) -> str:
    """Prefect takes a run's name for a format string."""
    return name.replace("{", "{{").replace("}", "}}")
