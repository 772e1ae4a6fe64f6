"""Validate and fit the patch classifier."""

from leafscout.pipeline import run_stage

run_stage("patches")
