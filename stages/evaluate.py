"""Score every method on held-out photos, and write the model and its metrics."""

from leafscout.pipeline import run_stage

run_stage("evaluate")
