"""Write reports/index.html."""

from leafscout.errors import plain_errors
from leafscout.methods.study import Study
from leafscout.reporting.training import write_training_report

with plain_errors():
    write_training_report(Study.open())
