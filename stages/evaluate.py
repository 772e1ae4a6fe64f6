"""Score every method on held-out photos, and write the model and its metrics."""

from leafscout.errors import plain_errors
from leafscout.jobs import run_here
from leafscout.methods.comparison import compare_methods
from leafscout.methods.study import Study
from leafscout.reporting.results import write_results

with plain_errors():
    study = Study.open()
    write_results(study, compare_methods(study, run_here))
