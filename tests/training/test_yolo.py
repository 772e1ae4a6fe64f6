"""Where Ultralytics' ways differ from leafscout's."""

import hashlib
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler

import pytest

from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.training.networks.tasks import DetectorTask
from leafscout.training.networks.yolo import weights
from leafscout.training.networks.yolo.dataset import write_tiles
from leafscout.training.networks.yolo.fitting import fit_detector
from leafscout.training.subprocesses import PYTORCH, in_new_process
from tests.making import catalog, http_server, params, write
from tests.training import in_ultralytics

BRIEF = params("detector={epochs: 1, batch: 4, size: 64, max_long_side: 64}").detector


@pytest.mark.slow
def test_a_fit_with_loader_workers_under_an_odd_path_uploads_nothing(tmp_path, unseen, monkeypatch, capfd):
    folder, photos, requests = tmp_path / "O'Brien's [2] yolov5n", catalog(unseen).photos, []
    tiles, _ = (write_tiles(folder / side, photos, ["disease"], 64, BRIEF, 0) for side in ("train", "val"))
    task = DetectorTask(folder, tiles, 1, None, BRIEF, 0)

    class Platform(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.path)
            self.send_error(401)

    with http_server(Platform) as address:
        monkeypatch.setenv("ULTRALYTICS_PLATFORM_URL", address)
        monkeypatch.setenv("ULTRALYTICS_API_KEY", "ul_" + "0" * 40)
        for name in ("PYTEST_CURRENT_TEST", "CI", "GITHUB_ACTIONS"):  # Ultralytics behaves under these
            monkeypatch.delenv(name, raising=False)
        graph, workers = in_new_process(PYTORCH, folder, in_ultralytics.fit_with_loader_workers, task, folder)
        assert (graph.xml.path.exists(), workers, requests) == (True, 1, [])
        assert "Fitting a detector on the " in capfd.readouterr().err
        in_new_process(PYTORCH, folder, in_ultralytics.start_a_plain_fit, task, tmp_path)
        assert requests, "the mock must hear from Ultralytics when nothing stops it"
    own = File.at(folder / "detector.pt")
    assert fit_detector(photos, photos, ("disease",), own, BRIEF, 0, folder / "again").graph.bin != graph.bin


@pytest.mark.slow
def test_bf16_is_asked_of_a_gpu_only_where_it_is_not_emulated(tmp_path):
    assert [in_new_process(PYTORCH, tmp_path, in_ultralytics.asks_for_bf16, major) for major in (7, 8)] == [False, True]


@pytest.mark.slow
def test_a_model_for_another_task_is_refused_by_what_it_is(tmp_path, unseen):
    photos, masks = catalog(unseen).photos, BRIEF.model_copy(update={"model": "yolo11n-seg"})
    with pytest.raises(LeafscoutError, match="is a `segment` model"):
        fit_detector(photos, photos, ("disease",), None, masks, 0, tmp_path)


@pytest.mark.parametrize(("given", "cause"), [("mine.pt", "do not exist"), ("yolo11n-seg.pt", "is a `seg` model")])
def test_weights_that_cannot_serve_are_refused_with_the_choices(tmp_path, given, cause):
    with pytest.raises(LeafscoutError, match=f"{cause}.*scratch"):
        weights.first_weights(given, tmp_path)


def test_weights_are_downloaded_once_and_checked(tmp_path, monkeypatch):
    fetch = partial(weights.first_weights, downloads=tmp_path / "downloads")
    with http_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as address:
        monkeypatch.setattr(weights, "RELEASES", address)
        monkeypatch.setitem(weights.SHA256, "yolo11n.pt", hashlib.sha256(b"weights").hexdigest())
        with pytest.raises(LeafscoutError, match=r"could not download.*scratch"):
            fetch("yolo11n.pt")
        write(tmp_path / "yolo11n.pt", "tampered")
        with pytest.raises(LeafscoutError, match="checksum"):
            fetch("yolo11n.pt")
        write(tmp_path / "yolo11n.pt", "weights")
        first = fetch("yolo11n")
    assert (fetch("yolo11n.pt"), first.path.read_bytes()) == (first, b"weights")
