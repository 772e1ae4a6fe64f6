"""Fit the detectors."""

from leafscout.pipeline import run_stage

run_stage("detector")
