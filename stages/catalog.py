"""Read and check data/raw, and plan what runs."""

from leafscout.errors import plain_errors
from leafscout.methods.study import write_catalog
from leafscout.workspace import Workspace

with plain_errors():
    write_catalog(Workspace.current())
