"""From labelled photos to a validated bundle. Nothing here knows of workspaces, DVC, Prefect or MLflow."""
