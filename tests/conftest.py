import pytest
from hypothesis import settings

from leafscout.lifecycle.demo import write_demo
from leafscout.training.cache import Cache
from tests.making import leafscout, run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "jobs")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The demo workspace after `dvc repro`, with every method, YOLO's regions, and the south field held out."""
    root = tmp_path_factory.mktemp("trained") / "a workspace"
    settings = ("validation.fields=[south]", "validation.folds=3", "two_stage.regions=yolo")
    leafscout(root.parent, "init", root, *(f"--set={setting}" for setting in settings))
    (root.parent / "repro.log").write_text(run(root, "dvc", "repro"))
    return root


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    """Twelve more synthetic photos."""
    write_demo(folder := tmp_path_factory.mktemp("unseen"), each=2, seed=1)
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one process, and first, since together they take longest."""
    shared = ("trained", "story", "released", "doubting")
    for item in items:
        for name in shared:
            if name in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))
