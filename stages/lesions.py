"""Fit the head that marks and counts lesions."""

from leafscout.pipeline import run_stage

run_stage("lesions")
