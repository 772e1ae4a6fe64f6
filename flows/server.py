"""A Prefect server on loopback, which answers programs on this machine and its own pages, but no other site's."""

from environment import PIPELINE  # isort: split

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_API_URL, temporary_settings

from leafscout.pipeline import LeafscoutError, say

START_SECONDS = 300


def own_site_only(app: Any) -> Any:
    """A browser names the page that sends a request in `Origin`, and the name that led it here in `Host`."""
    from starlette.datastructures import URL, Headers
    from starlette.responses import PlainTextResponse

    def is_own(url: str) -> bool:
        return URL(url).hostname in ("127.0.0.1", "localhost")

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        answer = app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            site = f"http://{headers.get('host', '')}"
            if not is_own(site) or headers.get("origin", site) != site:
                answer = PlainTextResponse("This server answers only its own pages.", 403)
        await answer(scope, receive, send)

    return guarded


def _serve(port: int, lasting: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    def end_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=end_with_parent, daemon=True).start()
    app = create_app(ephemeral=not lasting, final=True)
    uvicorn.run(own_site_only(app), host="127.0.0.1", port=port, log_level="warning", timeout_keep_alive=60)


def _free_port(wanted: int | None) -> int:
    with socket.socket() as probe:
        if wanted is None:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]
        if probe.connect_ex(("127.0.0.1", wanted)) == 0:
            raise LeafscoutError(f"port {wanted} is in use: choose another with --port, or set PREFECT_API_URL")
        return wanted


def _answers(url: str, process: subprocess.Popen) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return True
        time.sleep(0.2)
    return False


@contextmanager
def prefect_server(schedule_port: int | None = None) -> Iterator[None]:
    """The server in PREFECT_API_URL, or else one while this lasts. Given a port, it has pages and schedules."""
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    port, log = _free_port(schedule_port), PIPELINE.state / "prefect-server.log"
    url = os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    command = [sys.executable, __file__, str(port), "lasting" if schedule_port else "brief"]
    pages = {"PREFECT_SERVER_UI_ENABLED": str(bool(schedule_port)), "PREFECT_SERVER_UI_API_URL": "/api"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with log.open("wb") as stream:
        process = subprocess.Popen(command, env=os.environ | pages, stdin=subprocess.PIPE, stdout=stream, stderr=stream)
    try:
        if not _answers(url, process):
            raise LeafscoutError(f"Prefect's server did not start: see {log}")
        if schedule_port:
            say(f"Prefect's pages are at http://127.0.0.1:{port}")
        with temporary_settings({PREFECT_API_URL: url}):
            yield
    finally:
        APILogHandler().flush()  # a failed run's last lines
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), lasting=sys.argv[2] == "lasting")
