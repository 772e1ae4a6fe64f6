"""The list of commands."""

import typer

from leafscout.cli import data, diagnosis, versions
from leafscout.errors import plain_errors

app = typer.Typer(
    help="Plant disease models from a few field photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(data.init, data.check, data.add),
    *(diagnosis.diagnose, diagnosis.evaluate, diagnosis.suggest),
    *(versions.compare, versions.promote, versions.ui),
):
    app.command()(command)


def main() -> None:
    with plain_errors():
        app()
