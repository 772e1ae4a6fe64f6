"""The list of commands."""

from typing import Annotated

import typer

from leafscout import __version__
from leafscout.cli.diagnose import diagnose
from leafscout.errors import plain_errors
from leafscout.installation import IS_KIT

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"leafscout {__version__}{' (kit)' if IS_KIT else ''}")
        raise typer.Exit


@app.callback()
def leafscout(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Plant disease models from a few field photos."""


if IS_KIT:
    app.command()(diagnose)
else:
    from leafscout.cli import data, labels, versions, workspace

    for command in (
        *(workspace.init, data.check, data.add, data.remove),
        *(diagnose, labels.evaluate, labels.suggest),
        *(versions.compare, versions.promote, versions.decisions, versions.ui),
        *(workspace.export, workspace.upgrade),
    ):
        app.command()(command)


def main() -> None:
    with plain_errors():
        app()
