"""leafscout and a peer, one after the other in one run."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import leafscout
from benchmarks import peers
from benchmarks.bench import COFFEE, Bench, command, rows_of, seconds
from leafscout.diagnosis.inputs import new_photos
from leafscout.diagnosis.model import Request
from leafscout.diagnosis.networks import Graph
from leafscout.files import remove
from leafscout.params import Params
from leafscout.params_file import params_text, parse_params
from leafscout.photos.catalog import read_catalog
from leafscout.reporting.survey import SurveyOptions, write_survey
from leafscout.training.cache import OWN_FOLDER, Cache
from leafscout.training.drivers import run_here
from leafscout.training.examples.patch_sampler import extract_patches
from leafscout.training.networks.fitting import backbone_job
from leafscout.training.networks.pretrained import imagenet_weights
from leafscout.training.networks.tasks import DetectorTask
from leafscout.training.networks.yolo.dataset import choose_long_side, write_tiles
from leafscout.training.subprocesses import PYTORCH, TENSORFLOW, in_new_process
from leafscout.training.validation.splits import inner_splits

STUDY_CROPS = 22 * (200 + 126)


def standard(*settings: str) -> Params:
    return parse_params(params_text("standard", settings))


PEER = standard("patches.backbone={size: 380, features: top}").patches.backbone


def _peer_backbone(bench: Bench) -> Graph:
    return backbone_job(bench.cache, PEER).result()


def per_photo(root: Path, photos: list[Path], method: str) -> float:
    """`diagnose --no-report`, once the model has been loaded, as the peers are timed."""
    with tempfile.TemporaryDirectory() as out:
        options = SurveyOptions(metres=10, page=False)
        run = partial(write_survey, leafscout.load(root), request=Request(method), out=Path(out), options=options)
        run(new_photos(photos[:1]))
        return round(seconds(lambda: run(new_photos(photos))) / len(photos), 3)


def extraction(bench: Bench) -> dict:
    """200 patches from each of the first four canopies, which are diseased. The peer is timed on 200 from one."""
    rows, params = rows_of(bench.canopies / "photos.csv").head(4), standard().patches
    rows.to_csv(table := bench.work / "four.csv", index=False)
    photos, result = read_catalog(table, standard()).photos, {}
    for size in (params.backbone.size, 380):
        with tempfile.TemporaryDirectory() as folder:
            cache = Cache(Path(folder))
            jobs = [cache.job("", extract_patches, photo, params.sampling, size, 0, OWN_FOLDER) for photo in photos]
            result[f"leafscout_{size}px"] = seconds(partial(run_here, "Extracting", jobs, 2)) / len(jobs)
    return result | {"peer": seconds(lambda: peers.rotate_whole_photo(rows.photo[0], rows.annotation[0], 200))}


def study(bench: Bench) -> dict:
    """Leave-one-out over the 22 canopies, from raw photos and an empty cache."""
    remove(bench.work / "study")
    root = bench.init("study", bench.canopies / "ungrouped.csv", ["methods=[patches]"])
    fresh = {"LEAFSCOUT_JOBS": str(root / ".leafscout" / "jobs")}
    ours, rest = command(root, "dvc", "repro", "patches", **fresh), command(root, "dvc", "repro", **fresh)
    idle = command(root, "dvc", "repro", **fresh)
    loop, windows = peers.openvino_loop(_peer_backbone(bench)), peers.windows_of(bench.canopies / "000.jpg")
    loop(windows)
    peer = seconds(lambda: loop([windows[n % len(windows)] for n in range(STUDY_CROPS)]))
    return {"study": ours, "evaluate_report_publish": rest, "idle_repro": idle, "peer": peer}


def flows(bench: Bench) -> dict:
    """The same study through `flows/retrain.py`. A run with nothing to do shows what the server's start costs."""
    remove(bench.work / "flows")
    root = bench.init("flows", bench.canopies / "ungrouped.csv", ["methods=[patches]"])
    fresh = {"LEAFSCOUT_JOBS": str(root / ".leafscout" / "jobs")}
    first, idle = (command(root, "python", "flows/retrain.py", **fresh) for _ in range(2))
    ours, plain = (bench.work / name / "reports" / "metrics.json" for name in ("flows", "study"))
    return {"retrain": first, "idle": idle, "same_scores": ours.read_text() == plain.read_text()}


def patches(bench: Bench) -> dict:
    root, photos, result = bench.trained("canopy"), sorted(bench.test_canopies.glob("*.jpg")), {}
    measuring = bench.trained("canopy_measured")
    for precision in ("native", "f32"):
        os.environ["LEAFSCOUT_PRECISION"] = precision
        loop = peers.openvino_loop(_peer_backbone(bench), precision == "f32")
        loop(peers.windows_of(photos[0]))
        peer = seconds(lambda loop=loop: [loop(peers.windows_of(photo)) for photo in photos[:8]]) / 8
        result[precision] = {"leafscout": per_photo(root, photos, "patches"), "openvino_loop": peer}
        result[precision]["with_severity"] = per_photo(measuring, photos, "patches")
    del os.environ["LEAFSCOUT_PRECISION"]
    with tempfile.TemporaryDirectory() as out:
        for name, options in {"command": ["--no-report"], "command_with_report": []}.items():
            result[name] = command(root, "leafscout", "diagnose", bench.test_canopies, "--out", out, *options)
    return result | {
        "keras": in_new_process(TENSORFLOW, bench.work, peers.keras_predict, PEER, imagenet_weights(PEER), photos[:2])
    }


def two_stage(bench: Bench) -> dict:
    root, rows = bench.trained("canopy_two_stage"), rows_of(bench.test_canopies / "photos.csv")
    model, photos, sick = leafscout.load(root), list(map(Path, rows.photo)), (rows.label != "healthy").to_numpy()
    method, jobs = (
        model.predictor(Request("two_stage")),
        Path(os.environ.get("LEAFSCOUT_JOBS", root / ".leafscout/jobs")),
    )
    weights = method.detector.graph.bin.path.read_bytes()
    source = next(path for path in jobs.glob("fit_detector/*/detector.bin") if path.read_bytes() == weights)
    checkpoint = Path(shutil.copy(source.with_suffix(".pt"), bench.work))
    peer, scores = in_new_process(PYTORCH, bench.work, peers.sahi, checkpoint, method, photos)
    theirs = sum(score >= method.rule.threshold for score, ill in zip(scores, sick, strict=True) if ill)
    ours = int((model.diagnose(photos, "two_stage").diagnosis[sick] != "healthy").sum())
    times = {"leafscout": per_photo(root, photos, "two_stage"), "sahi": peer}
    times["by_lesions"] = per_photo(bench.trained("canopy_by_lesions"), photos, "two_stage")
    return times | {"found": ours, "sahi_found": theirs}


def classifier(bench: Bench) -> dict:
    """Seconds a 512 px photo. The peer is SigLIP 2 alone in transformers, on the same two views."""
    root, photos = bench.trained("blackgram"), sorted((bench.data / "blackgram").rglob("*.jpg"))[:64]
    alone = bench.init("blackgram_alone", bench.data / "blackgram", ["classifier.joined_with=null"])
    command(alone, "dvc", "repro", "evaluate")
    spec = standard().classifier
    peer = in_new_process(PYTORCH, bench.work, peers.transformers_loop, spec.joined_with, spec.zooms, photos)
    times = {"leafscout": per_photo(root, photos, "classifier"), "not_joined": per_photo(alone, photos, "classifier")}
    return times | {"transformers": peer}


def cold(bench: Bench) -> dict:
    """One 512 px photo with the classifier, from a new process; the best of three. The peer lacks SigLIP 2."""
    root, photo = bench.trained("blackgram"), min((bench.data / "blackgram").rglob("*.jpg"))
    spec, saved = standard().classifier, bench.work / "same.keras"
    in_new_process(
        TENSORFLOW,
        bench.work,
        peers.save_keras,
        spec.backbone,
        imagenet_weights(spec.backbone),
        spec.training,
        5,
        saved,
    )
    script = (
        f"import keras, numpy; image = keras.utils.load_img({str(photo)!r}, target_size=({spec.backbone.size},) * 2); "
        f"keras.saving.load_model({str(saved)!r}).predict(numpy.array(image)[None])"
    )
    runs = {
        "leafscout": ("leafscout", "diagnose", photo, "--out", bench.work / "out", "--no-report"),
        "leafscout_with_report": ("leafscout", "diagnose", photo, "--out", bench.work / "out"),
        "keras": ("python", "-c", script),
    }
    return {name: min(command(root, *words)["seconds"] for _ in range(3)) for name, words in runs.items()}


def detector_training(bench: Bench) -> dict:
    """Seconds to an inner mAP50 of 0.5 on the same coffee tiles. The peer gets three times leafscout's time."""
    params = standard(COFFEE, "detector.weights=scratch")
    split = inner_splits(read_catalog(bench.data / "coffee" / "train.csv", params).photos, 4, 0)[0]
    with tempfile.TemporaryDirectory() as folder:
        scratch, side = Path(folder), choose_long_side(split.train, params.detector)
        tiles = write_tiles(scratch / "train", split.train, ["disease"], side, params.detector, 0)
        write_tiles(scratch / "val", split.test, ["disease"], side, params.detector, 0)
        task = DetectorTask(scratch, tiles, 1, None, params.detector, 0)
        run = partial(in_new_process, PYTORCH, bench.work, peers.train_to, 0.5, task)
        ours = run(False, 900)
        return {"leafscout": ours, "ultralytics_defaults": run(True, 3 * ours[0])}
