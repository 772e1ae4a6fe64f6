"""Fit the whole-photo classifier and the second stage."""

from leafscout.errors import plain_errors
from leafscout.jobs import run_here
from leafscout.methods.classification import run_classifiers
from leafscout.methods.study import Study

with plain_errors():
    study = Study.open()
    run_classifiers(study, run_here).save(study.workspace.output("classifier_fits"))
