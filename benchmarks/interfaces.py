"""Everything else that users call, on a small workspace and a large one."""

import base64
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.bench import Bench, command, seconds
from benchmarks.scale import write_pieces


def _served(root: Path, photos: list[Path]) -> dict[str, float]:
    """Seconds until `mlflow models serve` answers, and then for each photo, one to a request."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = "-m", "models:/leafscout@champion", "--env-manager", "local", "--port", str(port)
    variables = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    with (root / ".benchmark.log").open("a") as log:
        server = subprocess.Popen(
            ["mlflow", "models", "serve", *options],
            cwd=root,
            env=os.environ | variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)

    def ask(photo: Path) -> None:
        record = {"photo": base64.b64encode(photo.read_bytes()).decode()}
        client.post("/invocations", json={"dataframe_records": [record]}).raise_for_status()

    def first_answer() -> None:
        while server.poll() is None:
            with suppress(httpx.ConnectError):
                return ask(photos[0])
            time.sleep(0.1)
        raise RuntimeError(f"the server ended: see {log.name}")

    try:
        return {"start": seconds(first_answer), "a_photo": seconds(lambda: list(map(ask, photos))) / len(photos)}
    finally:
        os.killpg(server.pid, 9)


def _workspace(bench: Bench, root: Path, count: int) -> dict:
    with tempfile.TemporaryDirectory(dir=bench.work) as name:
        new, out = Path(name, "new"), Path(name, "out")
        write_pieces(bench, new, count, 2)
        calls = {
            "check": ("leafscout", "check", "data/raw"),
            "init": ("leafscout", "init", Path(name, "copy"), "--data", "data/raw"),
            "idle_repro": ("dvc", "repro"),
            "idle_retrain": ("python", "flows/retrain.py"),
            "training_report": ("python", "stages/report.py"),
            "compare": ("leafscout", "compare"),
            "diagnose": ("leafscout", "diagnose", new, "--out", out, "--no-report"),
            "diagnose_with_report": ("leafscout", "diagnose", new, "--out", out),
            "python_api": ("python", "-c", "import sys, leafscout; leafscout.load().diagnose(sys.argv[1])", new),
            "evaluate": ("leafscout", "evaluate", new),
            "suggest": ("leafscout", "suggest", new, "--out", Path(name, "next")),
        }
        result = {call: command(root, *words) for call, words in calls.items()}
        return result | {"served": _served(root, sorted(new.rglob("*.jpg"))[:20])}


def commands(bench: Bench) -> dict:
    """On the workspaces that `flows` and `night` leave, with 20 and 200 new photos of 12 MP."""
    return {name: _workspace(bench, bench.work / name, count) for name, count in {"flows": 20, "night": 200}.items()}
