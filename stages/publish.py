"""Log the runs to MLflow, register the model, and print its scores."""

from leafscout.pipeline import run_stage

run_stage("publish")
