"""A Dask cluster, an S3 server and a web server, each on loopback only and stopped by the test that started it."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOST = "127.0.0.1"
KEY, SECRET = "dummy-key", "dummy-secret"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return answer


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def manual_commands(program):
    """The words of each example in the page on large runs that starts with this."""
    page = (Path(__file__).parent.parent / "docs" / "large-runs.md").read_text("utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    return [line.removesuffix("&").split() for line in lines if line.startswith(program)]


class DaskCluster:
    """The scheduler and the two workers of the manual, started in another folder than the client's."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "dask.json"
        self.scheduler = self._start(*manual_commands("dask scheduler")[0])
        self.workers = [self._start(*words, "--no-nanny") for words in manual_commands("dask worker")]

    @property
    def address(self):
        return wait_for(self._stated_address)

    def _start(self, *words):
        assert f"--host {HOST} " in (line := " ".join(words)) and f"--dashboard-address {HOST}:0" in line
        variables = os.environ | {"OPENBLAS_NUM_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        return subprocess.Popen([sys.executable, "-m", *words], cwd=self.folder, env=variables, **_QUIET)

    def _stated_address(self):
        with suppress(OSError, ValueError):
            return json.loads(self.file.read_text())["address"]

    def stop(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@contextmanager
def s3_server(program, folder):
    """Yields the address."""
    port = free_port()
    variables = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    variables |= dict.fromkeys(["MINIO_BROWSER", "MINIO_UPDATE", "MINIO_CALLHOME_ENABLE"], "off")
    words = [program, "server", folder / "data", "--address", f"{HOST}:{port}", "--console-address", f"{HOST}:0"]
    process = subprocess.Popen(words, env=variables | {"PATH": os.environ["PATH"]}, **_QUIET)

    def is_ready():
        from http.client import HTTPConnection

        assert process.poll() is None, "the S3 server stopped"
        with suppress(OSError):
            (connection := HTTPConnection(HOST, port, timeout=5)).request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200

    try:
        wait_for(is_ready)
        yield f"http://{HOST}:{port}"
    finally:
        process.kill()
        process.wait()


class _Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        path, server = Path(self.translate_path(self.path)), self.server
        if not path.is_file():
            return super().do_GET()
        content = path.read_bytes()
        asked = server.ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        part = content[int(asked[1]) : int(asked[2]) + 1] if asked else content
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        if server.drops(path.name, int(asked[1]) if asked else 0):
            server.dropped, part = server.dropped + 1, part[: len(part) // 2]
        server.sent += len(part)
        with suppress(OSError):
            self.wfile.write(part)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(folder):
    """Serves ranges if `ranges` is set, and hangs up halfway through an answer if `drops(name, start)` says so."""
    with ThreadingHTTPServer((HOST, 0), partial(_Files, directory=folder)) as server:
        server.url = f"http://{HOST}:{server.server_port}"
        server.ranges, server.drops, server.dropped, server.sent = True, lambda name, start: False, 0, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
