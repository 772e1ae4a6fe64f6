"""Log the runs to MLflow, register the model, and print its scores."""

from leafscout.errors import plain_errors
from leafscout.reporting.wording import print_scores
from leafscout.tracking.publishing import publish
from leafscout.workspace import Workspace

with plain_errors():
    workspace = Workspace.current()
    publish(workspace)
    print_scores(workspace)
