"""Fit the detectors."""

from leafscout.errors import plain_errors
from leafscout.jobs import run_here
from leafscout.methods.detector_method import run_detectors
from leafscout.methods.study import Study

with plain_errors():
    study = Study.open()
    run_detectors(study, run_here).save(study.workspace.output("detector_fits"))
