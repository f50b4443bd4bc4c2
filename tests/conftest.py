import os
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import torch

# Nothing in the tests may leave this machine: W&B stays offline, and any download that is not
# aimed at a test's own server goes to a closed port.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
for scheme in ("http", "https"):
    os.environ[f"{scheme}_proxy"] = os.environ[f"{scheme.upper()}_PROXY"] = "http://127.0.0.1:9"
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
os.environ.pop("PCBENCH_STORE", None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    if item.get_closest_marker("real_data") and not os.environ.get("PCBENCH_DATA"):
        pytest.skip("set PCBENCH_DATA to a folder with the published datasets")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def no_process_left():
    yield
    started = getattr(sys.modules.get("tests.support.commands"), "STARTED", [])  # it needs Hydra
    while started:
        started[-1].kill()
        started.pop().wait()


@pytest.fixture
def site(tmp_path):
    """A folder, and the loopback address that serves it."""
    folder = tmp_path / "site"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()
