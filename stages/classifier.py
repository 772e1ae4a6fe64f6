"""Fit the whole-photo classifier and the second stage."""

from leafscout.pipeline import run_stage

run_stage("classifier")
