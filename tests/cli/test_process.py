"""What only a process of its own shows: imports, encodings and pipes."""

import os
import subprocess
import sys

import pytest

from ete_netreg.cli import main
from tests.cli.test_commands import FIT, NETWORK


def run(*words, flags=(), **options):
    command = [sys.executable, *flags, "-m", "ete_netreg", *map(str, words)]
    return subprocess.run(command, **{"stdout": subprocess.PIPE, **options}, stderr=subprocess.PIPE)


def imported(finished):
    return {line.split("|")[-1].strip() for line in finished.stderr.decode().splitlines()}


def test_help_has_an_example_and_needs_no_heavy_library():
    finished = run("--help", flags=["-X", "importtime"])
    assert b"example:\n  ete-netreg fit" in finished.stdout
    assert "argparse" in imported(finished)
    assert not imported(finished) & {"numpy", "pandas", "numba"}


def test_a_fit_on_an_ascii_console_without_ete_or_matplotlib():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    finished = run(*FIT, flags=["-X", "importtime"], env=environment)
    assert finished.returncode == 0
    assert "tau has no direction" in finished.stdout.decode("ascii")
    assert not imported(finished) & {"ete3", "matplotlib"}


def test_a_closed_pipe_ends_it_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        finished = run("info", NETWORK, stdout=pipe)
    assert (finished.returncode, finished.stderr) == (141, b"")


@pytest.mark.parametrize("words", [[], ["fit"], ["info", "net", "--format", "xml"]])
def test_wrong_usage_gives_one_line(words, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("--help.")
