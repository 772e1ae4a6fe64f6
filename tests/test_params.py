import pytest

from leafscout.errors import LeafscoutError
from leafscout.installation import TEMPLATE
from leafscout.params_file import params_text, parse_params, read_params
from tests.making import params


def test_quick_is_the_repositorys_own_file():
    assert params() == read_params(TEMPLATE / "params.yaml")


def test_paper_has_the_papers_settings():
    paper = params(preset="paper")
    patches, classifier = paper.patches, paper.classifier
    assert (patches.backbone.model, patches.backbone.size, patches.threshold) == ("M", 380, 0.8)
    assert (patches.sampling.per_photo, patches.training.epochs, patches.training.batch) == (200, 100, 32)
    assert (classifier.backbone.model, classifier.backbone.size, classifier.training.learning_rate) == ("S", 512, 1e-5)
    assert round(paper.two_stage.side * paper.detector.size) == 512
    assert (paper.two_stage.regions, classifier.joined_with, classifier.zooms) == ("yolo", None, (1,))


def test_settings_are_yaml_and_comments_survive():
    settings = ["masks.symptom=[255, 0, 0]", "labels.map={1: rust, '0,176,0': background}", "validation.fields=['01']"]
    chosen = params(*settings)
    assert chosen.masks.symptom == (255, 0, 0)
    assert chosen.labels.map == {"1": "rust", "0,176,0": "background"}
    assert chosen.validation.fields == ("01",)
    assert "# rho" in params_text("paper", settings)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("patches.treshold=0.5", "patches.treshold: unknown key"),
        ("patches.threshold=2", "patches.threshold"),
        ("patches.sampling.side=[0.5, 0.9]", "patches.sampling"),
        ("patches.backbone.size=100", "multiple of 16"),
        ("methods=[]", "methods"),
        ("precision=f16", "precision"),
        ("classifier.zooms=[]", "classifier.zooms"),
        ("classifier.zooms=[1, 2]", "classifier.zooms"),
        ("two_stage.regions=masks", "two_stage.regions"),
        ("masks.symptom=red", "masks.symptom"),
        ("seed", "KEY=VALUE"),
        ("seed=[", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(setting, named):
    with pytest.raises(LeafscoutError, match=named):
        params(setting)


def test_a_key_that_is_left_out_has_its_standard_value():
    given = parse_params("seed: 3\npatches: {backbone: {model: S}}\nlabels: {map: {1: rust}}")
    assert given == params("seed=3", "patches.backbone.model=S", "labels.map={1: rust}", preset="standard")
    assert given.patches.backbone.size == 288


@pytest.mark.parametrize("text", ["", "# only a comment", "- 1", "seed"])
def test_a_file_without_settings_is_not_taken_for_the_defaults(text):
    with pytest.raises(LeafscoutError, match="holds no settings"):
        parse_params(text)
