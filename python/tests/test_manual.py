"""The Python blocks of the manual, and the example notebook."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from conftest import COMMAND, ROOT

PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


def test_manual_has_a_page_on_python():
    assert ROOT / "docs/python.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page):
    """The commands of a page run first, because its Python blocks may read their files."""
    for name in ["datasets", "sql"]:
        Path(name).symlink_to(ROOT / name)
    environment = {**os.environ, "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    sessions = "".join(text for language, text in blocks if language == "console").replace("\\\n", "")
    for command in re.findall(r"^\$ (graphlode .*)", sessions, re.MULTILINE):
        subprocess.run(command, shell=True, env=environment, capture_output=True)
    script = "".join(text for language, text in blocks if language == "python")
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", script], check=True)


def test_notebook_runs_and_shows_a_summary_and_a_picture():
    notebook = nbformat.read(ROOT / "python/example.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=300)
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = "".join(output.get("text/html", "") for output in outputs)
    assert "Run 1 (trees on" in pages
    assert "that chance does not explain" in pages
    assert any("<svg" in output.get("image/svg+xml", "") for output in outputs)
