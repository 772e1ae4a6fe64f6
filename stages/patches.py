"""Validate and fit the patch classifier."""

from leafscout.errors import plain_errors
from leafscout.jobs import run_here
from leafscout.methods.patch_method import run_patches
from leafscout.methods.study import Study

with plain_errors():
    study = Study.open()
    run_patches(study, run_here).save(study.workspace.output("patch_fits"))
