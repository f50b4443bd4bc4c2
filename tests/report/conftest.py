import pytest

from pcbench.report.overview import figure


@pytest.fixture
def painted():
    """A test that asks for this gets the report's PNG and PDF files in full."""


@pytest.fixture(autouse=True)
def unpainted(request, monkeypatch):
    """Painting takes most of a small report's time. The charts are laid out all the same."""
    if "painted" not in request.fixturenames:
        for name in ("save_picture", "save_pages"):
            monkeypatch.setattr(figure, name, lambda plates, path: path.touch())
