"""Packed files, other encodings and codes for missing values, by every way in."""

import gzip
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ete_netreg as nr
from ete_netreg import files
from ete_netreg.cli import main
from ete_netreg.errors import FormatError, LimitError, NetregWarning
from ete_netreg.formats.tables.cells import as_numbers

TREE = "(((A:1,B:1):1,C:2):1,((D:0.5,E:0.5):1.5,(F:1.2,G:1.2):0.8):1);"
TABLE = "sp,x,y,xy\nA,1,2,3\nB,2,1,-999\nC,4,5,1\nD,3,6,-999\nE,6,7,2\nF,5,4,8\nG,8,9,5\n"
DISTANCES = ",A,B,C\nA,0,2,999\nB,2,0,4\nC,4,4,0\n"
CELLS = "-999 in xy for B, -999 in xy for D"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"tree": TREE, "t.csv": TABLE, "d.csv": DISTANCES}.items():
        Path(name).write_text(text)
        Path(f"{name}.gz").write_bytes(gzip.compress(text.encode()))


def column(cells, **options):
    rows = "".join(f"t{row};{cell}\n" for row, cell in enumerate(cells.split()))
    Path("c.csv").write_text(f"sp;x\n{rows}")
    return nr.read_traits("c.csv", **options).x


def test_packed_files_are_read(capsys):
    assert nr.pgls("y ~ x", "t.csv.gz", "tree.gz", process="bm").llf == pytest.approx(-13.034961)
    assert nr.read_distances("d.csv.gz", na_values=[]).loc["A", "B"] == 2
    assert main(["fit", "tree.gz", "t.csv.gz", "y ~ x", "--process", "bm", "--format", "csv"]) == 0
    assert "llf,-13.03496" in capsys.readouterr().out


def test_the_limit_counts_unpacked_bytes(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    Path("a.gz").write_bytes(gzip.compress(b" " * 1000))
    assert len(files.read_text("a.gz")) == 1000
    Path("a.gz").write_bytes(gzip.compress(b" " * 1001))
    with pytest.raises(LimitError, match="unpacked"):
        files.read_text("a.gz")


def test_a_plain_file_past_the_limit_is_not_read(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10**7)
    Path("big").write_bytes(bytes(10**7 + 1))
    tracemalloc.start()
    with pytest.raises(LimitError):
        files.read_bytes("big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@pytest.mark.parametrize(("kept", "added"), [(0, b"text"), (30, b""), (10, b"\xff" * 30)])
def test_a_damaged_archive_is_named(kept, added):
    Path("bad.gz").write_bytes(Path("tree.gz").read_bytes()[:kept] + added)
    with pytest.raises(FormatError, match=r"Cannot open 'bad\.gz'"):
        nr.Network("bad.gz")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_offered_and_read(encoding, capsys):
    Path("e.csv").write_bytes("sp\tµm\r\nA\t1.5\r\nB\t\r\n".encode(encoding))
    for read in (nr.read_traits, nr.read_distances):
        with pytest.raises(FormatError, match=f'not UTF-8.*{read.__name__}.*encoding="cp1252"'):
            read("e.csv")
    assert nr.read_traits("e.csv", encoding=encoding).loc["A", "µm"] == 1.5
    assert main(["info", "tree", "e.csv"]) == 1
    assert "--encoding utf-16" in capsys.readouterr().err
    assert main(["info", "tree", "e.csv", "--encoding", encoding]) == 0
    assert "µm (1)" in capsys.readouterr().out


def test_an_encoding_is_offered_only_where_it_can_be_given():
    Path("tree").write_bytes(TREE.encode("utf-16"))
    with pytest.raises(FormatError, match=r'"CSV UTF-8"\.$'):
        nr.Network("tree")
    with pytest.raises(FormatError, match="no text encoding 'ansii'"):
        nr.read_traits("t.csv", encoding="ansii")


@pytest.mark.parametrize(
    "cells",
    ["2 -999 1e8", "-30 -99 25", "1 9999 999", "1,5 -999,00 2,5", "1 -9999 note", "-999 -999"],
)
def test_a_code_far_outside_its_column_is_refused(cells):
    with pytest.raises(FormatError, match=r"99 in x for t1.*na_values=\[-?99"):
        column(cells)
    assert column(cells, na_values=[]).notna().all()


@pytest.mark.parametrize("cells", ["-80 -99 -85", "10 999 600", "10 999 5000", "1 99 2"])
def test_nines_among_their_like_are_data(cells):
    assert column(cells).tolist() == [float(cell) for cell in cells.split()]


@pytest.mark.parametrize(
    ("cell", "codes"),
    [("-999,00", -999), ("-999", "-999"), ("lost", ["lost"]), ("0", np.zeros(1)), ("0", {0})],
)
def test_named_codes_are_missing(cell, codes):
    np.testing.assert_equal(column(f"1,5 {cell} 2", na_values=codes).to_numpy(), [1.5, np.nan, 2])


def test_a_code_that_the_list_leaves_out_gives_a_warning():
    with pytest.warns(NetregWarning, match=r"9999 in x for t2.*\[-999, 9999\]"):
        assert column("1 -999 9999", na_values=[-999]).count() == 2


def test_a_taxon_may_be_named_like_a_code():
    Path("n.csv").write_text("sp,x\n1,2\n999,999\n")
    assert nr.read_traits("n.csv", na_values=[999]).x.isna().to_dict() == {"1": False, "999": True}


@pytest.mark.parametrize(
    "fit",
    [
        lambda y: nr.pgls(f"{y} ~ x", "t.csv", TREE).params,
        lambda y: nr.NetworkGLS.from_formula(f"{y} ~ x", "t.csv", list("ABCD"), network=TREE).endog,
        lambda y: nr.fit_traits([y], "~ x", "t.csv", TREE),
        lambda y: nr.fit_networks(f"x ~ Q('{y}')", "t.csv", [TREE, TREE]).params,
        lambda y: nr.pgls(f"x ~ {y}", pd.read_csv("t.csv"), TREE).predict("t.csv"),
    ],
)
@pytest.mark.filterwarnings("ignore::ete_netreg.errors.NetregWarning")
def test_only_a_column_in_use_stops_a_fit(fit):
    assert len(fit("y")) > 1
    with pytest.raises(FormatError, match=CELLS):
        fit("xy")


def test_codes_on_the_command_line(capsys):
    words = ["fit", "tree", "t.csv", "xy ~ x", "--format", "csv"]
    for command in (words, ["plot", "tree", "t.csv", "--trait", "xy", "-o", "a.png"]):
        assert main(command) == 1
        assert f"{CELLS}. If so, add --na-values -999;" in capsys.readouterr().err
    for codes, count in ((["-99", "-999"], 5), ([], 7)):
        assert main([*words, "--na-values", *codes]) == 0
        assert f"nobs,{count}" in capsys.readouterr().out
    assert main(["info", "tree", "t.csv"]) == 0
    assert "-999 in xy" in capsys.readouterr().out


def test_codes_among_distances(capsys):
    with pytest.raises(FormatError, match=r"999 in C for A.*read_distances"):
        nr.Network("((A,B),C);").calibrate("d.csv")
    expected = nr.read_distances("d.csv", na_values=[]).replace(999, np.nan)
    assert_frame_equal(nr.read_distances("d.csv", na_values=[999]), expected)
    Path("tree").write_text("((A,B),C);")
    Path("d.csv").write_bytes(DISTANCES.encode("utf-16"))
    assert main(["calibrate", "tree", "d.csv", "--encoding", "utf-16", "--na-values", "999"]) == 0
    assert nr.Network(capsys.readouterr().out).get_distance("A", "C") == pytest.approx(4)


@pytest.mark.parametrize("title", ["Distances,,,\n,,,\n", "# Date: 2020\n# K80\n", "Of,genes,,\n"])
def test_titles_above_distances_are_skipped(title):
    Path("titled.csv").write_text(title + DISTANCES)
    titled, plain = (nr.read_distances(name, na_values=[]) for name in ("titled.csv", "d.csv"))
    assert_frame_equal(titled, plain)


def test_an_accent_written_in_two_ways_is_one_category():
    Path("a.csv").write_text("sp,x\nA,for\u00eat\nB,fore\u0302t\n", encoding="utf-8")
    assert nr.read_traits("a.csv").x.tolist() == ["forêt", "forêt"]


def test_false_is_not_the_code_0():
    assert column("TRUE FALSE", na_values=[0]).tolist() == [True, False]


def test_every_digit_is_kept():
    values = np.random.default_rng(0).random(50) / 1000
    cells = " ".join(map(str, values))
    np.testing.assert_equal(column(cells.replace(".", ",")).to_numpy(), values)
    beside_a_word = column(cells.replace(".", ",") + " 1_2")
    np.testing.assert_equal(as_numbers(beside_a_word), [*values, np.nan])
