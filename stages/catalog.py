"""Read and check data/raw, and plan what runs."""

from leafscout.pipeline import run_stage

run_stage("catalog")
