"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import ete_netreg as nr
from ete_netreg.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
@pytest.mark.filterwarnings("ignore::ete_netreg.errors.NetregWarning")
def test_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for language, code in re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    ):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in re.findall(r"^ete-netreg (.*)", code.replace("\\\n", " "), re.M):
            assert main(shlex.split(line, comments=True)) == 0, line
    pyplot.close("all")


@each_page
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in nr.__all__ if f"`{name}" not in text] == []
    assert all(getattr(nr, name) for name in nr.__all__)
