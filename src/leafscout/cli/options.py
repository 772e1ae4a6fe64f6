"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from leafscout.params import Params

Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a param; the value is YAML.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
ModelRef = Annotated[
    str | None,
    Option("--model", help="champion, challenger, a version, a digest, a bundle, a kit or a workspace."),
]
MethodName = Annotated[
    str | None, Option("--method", help="One of the model's methods; by default the best validated.")
]
Crop = Annotated[str | None, Option("--crop", help="For a model of several crops, where no table names the crop.")]


def params_here(settings: list[str] | None) -> "Params":
    """The current workspace's params, or else `standard`, with the settings on top."""
    from leafscout.lifecycle.workspace import Workspace
    from leafscout.params_file import params_text, parse_params

    workspace = Workspace.around()
    return parse_params(params_text(settings=settings or (), base=workspace.params if workspace else None))
