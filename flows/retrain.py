"""Takes in data/inbox and retrains, once or on a schedule. A new model becomes champion only if it is no worse."""

from environment import PIPELINE  # isort: split

import argparse
import os
from zoneinfo import available_timezones

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.schedules import Cron
from server import prefect_server
from training import run_flow
from tzlocal import get_localzone_name

from leafscout.pipeline import LeafscoutError, as_markdown, plain_errors, say


@flow(name="retrain")
def retrain() -> list[str]:
    os.chdir(PIPELINE.root)
    notes: list[str] = []
    try:
        PIPELINE.retrain(run_flow, notes.append)
    finally:
        say("\n".join(notes))
        listed = "\n".join(f"- {as_markdown(note)}" for note in notes)
        create_markdown_artifact(listed, "retrain", "What the last run did")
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
    os.chdir(PIPELINE.root)
    if options.pool:
        if not os.environ.get("PREFECT_API_URL"):
            raise LeafscoutError("--pool needs PREFECT_API_URL")
        source = retrain.from_source(str(PIPELINE.root), "flows/retrain.py:retrain")
        source.deploy(PIPELINE.root.name, options.pool, schedule=schedule)
    elif schedule:
        with prefect_server(options.port):
            retrain.serve(PIPELINE.root.name, schedule=schedule, limit=1)
    else:
        with prefect_server():
            retrain()


if __name__ == "__main__":
    with plain_errors():
        main()
