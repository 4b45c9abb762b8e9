"""One result model, shown as text, JSON, Markdown, JUnit, HTML and GitHub annotations."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hlodiff.workflow.results import Run

FORMATS = {".json": "json", ".md": "markdown", ".xml": "junit", ".html": "html", ".txt": "text"}


def render(run: "Run", format: str, full: bool = False) -> str:
    """Imports only the renderer that is asked for."""
    return str(import_module(f"{__name__}.{format}").render(run, full))
