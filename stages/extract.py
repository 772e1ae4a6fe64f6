"""Cut a shard of patches from each training photo."""

from leafscout.errors import plain_errors
from leafscout.jobs import run_here
from leafscout.methods.extraction import extract, save_shards
from leafscout.methods.study import Study

with plain_errors():
    study = Study.open()
    save_shards(study, extract(study, run_here))
