"""A Prefect server for a schedule. The temporary one that a single run uses does not fire schedules."""

from environment import WORKSPACE  # isort: split

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
from prefect.settings import PREFECT_API_URL, temporary_settings

from leafscout.console import say
from leafscout.errors import LeafscoutError

START_SECONDS = 300


def _wait_for(url: str, process: subprocess.Popen) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return True
        time.sleep(0.3)
    return False


@contextmanager
def prefect_server(port: int) -> Iterator[None]:
    """The server in PREFECT_API_URL, or else one on loopback for as long as this lasts."""
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise LeafscoutError(f"port {port} is in use: choose another with --port, or set PREFECT_API_URL")
    url, log = f"http://127.0.0.1:{port}/api", WORKSPACE.state / "prefect-server.log"
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    os.environ["PREFECT_API_URL"] = url
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with log.open("wb") as stream:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
    try:
        if not _wait_for(url, process):
            raise LeafscoutError(f"Prefect's server did not start: see {log}")
        say(f"Prefect's pages are at http://127.0.0.1:{port}")
        with temporary_settings({PREFECT_API_URL: url}):
            yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()
