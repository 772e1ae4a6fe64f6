"""Takes in data/inbox and retrains, once or on a schedule. A new model becomes champion only if it is no worse."""

from environment import WORKSPACE  # isort: split

import argparse
import os
import re
from zoneinfo import available_timezones

from filelock import FileLock, Timeout
from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.schedules import Cron
from server import prefect_server
from training import repro, train
from tzlocal import get_localzone_name

from leafscout.console import say
from leafscout.errors import LeafscoutError, plain_errors
from leafscout.methods.study import Study
from leafscout.params import read_params
from leafscout.reporting.wording import score_lines
from leafscout.retraining.inbox import take_inbox
from leafscout.retraining.promotion import nothing_to_do, record_and_decide, set_gate_aside


def _retrain(notes: list[str]) -> None:
    notes += take_inbox(WORKSPACE, read_params(WORKSPACE.params))
    if nothing_to_do(WORKSPACE):
        notes.append("Nothing has changed, so there is nothing to do.")
        return
    repro("catalog")
    if count := set_gate_aside(Study.open()):
        notes.append(f"{count} new photos joined the gate set, which no model trains on.")
        repro("catalog")
    train(study := Study.open())
    notes += [*score_lines(WORKSPACE), record_and_decide(study)]


@flow(name="retrain")
def retrain() -> list[str]:
    os.chdir(WORKSPACE.root)
    WORKSPACE.state.mkdir(exist_ok=True)
    notes: list[str] = []
    lock = FileLock(WORKSPACE.state / "retrain.lock", blocking=False)
    try:
        with lock:
            _retrain(notes)
    except Timeout:
        notes.append("Another run is still going, so this one does nothing.")
    except Exception as error:
        notes.append(f"The run failed, and the champion is unchanged: {error}")
        raise
    finally:
        say("\n".join(notes))
        plain = (re.sub(r"([\\`*_<>\[\]&!|])", r"\\\1", note) for note in notes)
        create_markdown_artifact("\n".join(f"- {note}" for note in plain), "retrain", "What the last run did")
    return notes


def _schedule(cron: str, timezone: str) -> Cron:
    if timezone not in available_timezones():
        raise LeafscoutError(f"`{timezone}` is no time zone; give one such as Europe/Madrid")
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise LeafscoutError(f'`{cron}` is no cron schedule; "0 2 * * *" means 02:00 every day') from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cron", help='a schedule, such as "0 2 * * *"; without it, run once')
    parser.add_argument("--timezone", default=get_localzone_name(), help="of the schedule; by default this machine's")
    parser.add_argument("--port", type=int, default=4200, help="of the server to start, without PREFECT_API_URL")
    parser.add_argument("--pool", help="deploy to this work pool at PREFECT_API_URL, and exit")
    options = parser.parse_args()
    schedule = _schedule(options.cron, options.timezone) if options.cron else None
    os.chdir(WORKSPACE.root)
    if options.pool:
        if not os.environ.get("PREFECT_API_URL"):
            raise LeafscoutError("--pool needs PREFECT_API_URL")
        source = retrain.from_source(str(WORKSPACE.root), "flows/retrain.py:retrain")
        source.deploy(WORKSPACE.root.name, options.pool, schedule=schedule)
    elif schedule:
        with prefect_server(options.port):
            retrain.serve(WORKSPACE.root.name, schedule=schedule, limit=1)
    else:
        retrain()


if __name__ == "__main__":
    with plain_errors():
        main()
