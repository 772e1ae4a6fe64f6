"""Small generated inputs, and the commands as a user runs them."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

import cv2
import httpx
import numpy as np
from PIL import Image

from leafscout.files import File, text_digest
from leafscout.lifecycle.demo import write_demo
from leafscout.params_file import params_text, parse_params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.record import Photo, Picture

PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def params(*settings, preset="quick"):
    return parse_params(params_text(preset, settings))


def catalog(path, *settings):
    return read_catalog(path, params(*settings))


def messages(found):
    return "\n".join(map(str, found.problems))


def texture(seed, size_wh=(120, 80)):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 18, 3), np.uint8)
    return cv2.resize(coarse, size_wh, interpolation=cv2.INTER_CUBIC)


def save(path, pixels=None, **options):
    """Without pixels, a texture that no other name has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = texture(zlib.crc32(str(path).encode())) if pixels is None else pixels
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def save_mean_colour(path, shape):
    """An exported backbone whose three features are the image's mean red, green and blue."""
    import openvino as ov
    import openvino.opset13 as ops

    pixels = ops.parameter(shape, np.float32)
    ov.save_model(ov.Model(ops.reduce_mean(pixels, [2, 3] if shape[1] == 3 else [1, 2]), [pixels]), path)
    return path


def box_mask(xyxy=(10, 20, 40, 50), value=255, size_wh=(120, 80)):
    mask = np.zeros(size_wh[::-1] + np.shape(value), np.uint8)
    mask[xyxy[1] : xyxy[3], xyxy[0] : xyxy[2]] = value
    return mask


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def labelme(*shapes, size_wh=(120, 80), **more):
    listed = [{"label": name, "shape_type": kind, "points": points} for name, kind, points in shapes]
    return {"shapes": listed, "imageWidth": size_wh[0], "imageHeight": size_wh[1], **more}


def record(name, label, unit=None, **more):
    """A photo with no file behind it."""
    picture = Picture(File(Path(name), text_digest(name)), (120, 80))
    return Photo(name, picture, tuple(label.split(";")), unit=unit or name, **more)


def environment(**more):
    """A user's: bytecode is written, and no CI flag hides telemetry or prompts."""
    hidden = ("PYTHONDONTWRITEBYTECODE", "CI", "PYTEST_CURRENT_TEST", "MLFLOW_TRACKING_URI", "PREFECT_API_URL")
    return {key: value for key, value in os.environ.items() if key not in hidden} | {"PATH": PATH} | more


def run(folder, *command, status=0, **variables):
    command = list(map(str, command))
    done = subprocess.run(command, cwd=folder, env=environment(**variables), capture_output=True, text=True)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def leafscout(folder, *arguments, status=0, **variables):
    output = run(folder, "leafscout", *arguments, status=status, **variables)
    assert "Traceback" not in output
    return output


def workspace(folder, name, *settings, each=4):
    """From one synthetic field, with the `quick` preset."""
    write_demo(folder / "photos", each=each, fields=["north"])
    leafscout(folder, "init", name, "--data", "photos", "--preset", "quick", *(f"--set={s}" for s in settings))
    return folder / name


@contextmanager
def http_server(handler):
    """Its address, on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, FileNotFoundError):
            if result := condition():
                return result
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def started(folder, *command, **variables):
    """A command in the background, which ends with everything that it started."""
    with (folder.parent / f"{folder.name}-{command[0]}.log").open("a") as log:
        options = {"cwd": folder, "env": environment(**variables), "stdout": log, "stderr": log}
        process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()
