"""What redoes a job, and what does not."""

import json
import shutil
import sys

import grimp
import pytest

from leafscout.installation import PACKAGE
from leafscout.training.keys import LIBRARIES, job_key, reached_from
from tests.making import params, run, write

KEYS = """
import json
from leafscout.diagnosis.predictors.detector import DetectorPredictor
from leafscout.training.examples.patch_sampler import extract_patches
from leafscout.training.keys import job_key
from leafscout.training.methods.two_stage import fit_two_stage
from leafscout.training.networks.fitting import fit_frozen
from leafscout.training.networks.yolo.fitting import fit_detector
from leafscout.training.validation.cross_validation import score_photos

functions = extract_patches, fit_detector, fit_frozen, fit_two_stage
keys = {function.__name__: job_key(function, []) for function in functions}
print(json.dumps(keys | {"score_photos": job_key(score_photos, [DetectorPredictor(labels=(), detector=None)])}))
"""
ALL = {"extract_patches", "fit_detector", "fit_frozen", "fit_two_stage", "score_photos"}
# These read, write, download or check, and compute nothing.
NO_EFFECT = {"charset_normalizer", "huggingface_hub", "pooch", "pydantic", "safetensors"}


def keys_with(folder):
    return json.loads(run(folder, "python", "-c", KEYS, PYTHONPATH=str(folder)))


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    return keys_with(tmp_path_factory.mktemp("empty"))


def redone(folder, unchanged):
    return {name for name, key in keys_with(folder).items() if key != unchanged[name]}


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("training/networks/yolo/augmentation.py", {"fit_detector", "fit_two_stage"}),  # only a subprocess imports it
        ("training/validation/metrics.py", {"fit_two_stage"}),
        ("diagnosis/predictors/detector.py", {"fit_two_stage", "score_photos"}),  # the class of an argument
        ("params.py", ALL),
        ("lifecycle/tracking/registry.py", set()),
        ("__init__.py", set()),
    ],
)
def test_an_edit_redoes_the_jobs_that_reach_it(tmp_path, unchanged, module, jobs):
    with (shutil.copytree(PACKAGE, tmp_path / "leafscout") / module).open("a") as stream:
        stream.write("EDITED = 1\n")
    assert redone(tmp_path, unchanged) == jobs


def test_a_module_imported_from_its_package_is_reached():
    assert "leafscout.training.validation.metrics" in reached_from("leafscout.training.validation.box_metrics")


@pytest.mark.parametrize(("library", "jobs"), [("ultralytics", {"fit_detector", "fit_two_stage"}), ("mlflow", set())])
def test_a_new_version_of_a_library_redoes_the_jobs_that_use_it(tmp_path, unchanged, library, jobs):
    write(tmp_path / f"{library}-99.dist-info" / "METADATA", f"Name: {library}\nVersion: 99\n")
    assert redone(tmp_path, unchanged) == jobs


def test_every_library_that_a_job_can_reach_has_been_considered():
    graph = grimp.build_graph("leafscout", cache_dir=None)
    reached = {name for module in graph.find_descendants("leafscout.training.methods") for name in reached_from(module)}
    libraries = {name for name in reached if not name.startswith("leafscout.")} - sys.stdlib_module_names
    assert libraries - LIBRARIES.keys() <= NO_EFFECT


def test_a_function_with_hidden_inputs_cannot_key_a_job():
    with pytest.raises(TypeError, match="cannot key"):
        job_key(params, [lambda: 1])
