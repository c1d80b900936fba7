"""What users stored with version 0.1 still opens. The files in `stored` are never made anew."""

import pickle
import shutil
from pathlib import Path

import pandas as pd

import ete_netreg as nr

STORED = Path(__file__).with_name("stored")


def test_a_saved_study_resumes_with_the_rows_that_a_new_one_has(tmp_path):
    shutil.copytree(STORED / "study_1", tmp_path / "study")
    settings = {"trees": "birth_death", "sizes": 10, "processes": "ou", "levels": 4}
    part = tmp_path / "study/part-00000.csv"
    written = part.stat().st_mtime_ns
    saved = nr.polytomy_study(**settings, replicates=2, out=tmp_path / "study")
    assert part.stat().st_mtime_ns == written, "It was made again, and not read."
    pd.testing.assert_frame_equal(saved, nr.polytomy_study(**settings, replicates=2), rtol=1e-2)


def test_a_pickled_network_opens():
    net = pickle.loads((STORED / "network_1.pickle").read_bytes())
    text = "((X:2[&&NHX:colour=red],(R:2)#H1:0::0.7):1,(Y:2,#H1:0::0.3):1);"
    assert net.write(features=[]) == nr.Network(text).write(features=[])
    assert (net & "X").colour == "red"
