"""Cut a shard of patches from each training photo."""

from leafscout.pipeline import run_stage

run_stage("extract")
