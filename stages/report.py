"""Write reports/index.html."""

from leafscout.pipeline import run_stage

run_stage("report")
