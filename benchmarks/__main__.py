"""Times leafscout beside its peers, and scores it on real photos. See docs/benchmarks.md."""

import argparse
import json
from pathlib import Path

from benchmarks import accuracy, amounts, audits, interfaces, new_fields, scale, seasons, speed
from benchmarks.bench import Bench

PARTS = {
    "extraction": speed.extraction,
    "study": speed.study,
    "flows": speed.flows,
    "patches": speed.patches,
    "two_stage": speed.two_stage,
    "classifier": speed.classifier,
    "cold": speed.cold,
    "detector_training": speed.detector_training,
    "accuracy": accuracy.scores,
    "seeds": accuracy.seeds,
    "ablation": accuracy.ablation,
    "naming": new_fields.naming,
    "few_photos": new_fields.few_photos,
    "unknown_diseases": new_fields.unknown_diseases,
    "bad_photos": new_fields.bad_photos,
    "wrong_labels": new_fields.wrong_labels,
    "suggest": new_fields.suggest,
    "amounts": amounts.scores,
    "amount_times": amounts.times,
    "counting_peer": amounts.counting_peer,
    "fast_path": audits.fast_path,
    "placement": audits.placement,
    "doubt": audits.doubt,
    "copies": audits.copies,
    "gate": seasons.gate,
    "check": scale.check,
    "night": scale.night,
    "commands": interfaces.commands,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all: {', '.join(PARTS)}")
parser.add_argument("--data", type=Path, required=True, help="holds a folder for each set, such as coffee/")
parser.add_argument("--canopies", type=Path, nargs=2, required=True, metavar=("TRAIN", "TEST"))
parser.add_argument("--work", type=Path, required=True, help="for workspaces, which later runs use again")
parser.add_argument("--sets", nargs="+", help="for the parts that score several; by default all")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"unknown parts: {', '.join(unknown)}")
options.work.mkdir(parents=True, exist_ok=True)
bench = Bench(
    options.data.resolve(), *(path.resolve() for path in options.canopies), options.work.resolve(), options.sets
)
for name in options.parts or PARTS:
    print(json.dumps({name: PARTS[name](bench)}, default=float), flush=True)
