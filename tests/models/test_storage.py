"""Saved fits. The files in `stored` are never made anew."""

import io
import json
import pickle
import pickletools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import GLS, RegressionResultsWrapper

import ete_netreg as nr
from ete_netreg.models import own_code, storage
from tests.cases import TREE, five_taxa, simulated

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = {
    f"{path.parent.name}/{name}": values
    for path in STORED.glob("fit_*/expected.json")
    for name, values in json.loads(path.read_text()).items()
}


def reloaded(fit):
    return nr.load(io.BytesIO(pickle.dumps(fit)))


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_a_stored_fit_opens_with_its_numbers_and_can_be_saved_again(name):
    first = nr.load(STORED / name)
    for fit in (first, reloaded(first)):
        for attribute, value in EXPECTED[name].items():
            found = getattr(fit, attribute)
            assert (dict(found) if isinstance(value, dict) else np.asarray(found)) == pytest.approx(
                value, rel=1e-9
            )
        assert f"{fit.llf:.3f}" in str(fit.summary())
        assert len(fit.evo_conf_int()) == len(fit.evo_params) + 1
        if "without_data" in name:
            assert fit.predict({"x": [0], "g": ["u"]})[0] == pytest.approx(fit.params["Intercept"])
        else:
            assert fit.model.fit().llf == pytest.approx(fit.llf)
            assert_allclose(fit.resid, fit.model.endog - fit.model.exog @ fit.params)
            assert len(fit.loo()) == len(fit.match.taxa)


@pytest.mark.parametrize("name", ["binary.pickle", "counts.pickle", "joint.pickle"])
def test_the_other_kinds_of_stored_fit(name):
    folder = STORED / "other_fits_2"
    fit, expected = nr.load(folder / name), json.loads((folder / "expected.json").read_text())
    for attribute, value in expected[name].items():
        assert_allclose(np.ravel(getattr(reloaded(fit), attribute)), value, rtol=1e-9)
    assert f"{fit.llf:.3f}" in str(fit.summary())
    assert len(fit.impute()) == 2 if name == "joint.pickle" else len(fit.fittedvalues) == 14


@pytest.mark.parametrize("remove_data", [False, True])
@pytest.mark.parametrize("index", [pd.Index, lambda names: pd.MultiIndex.from_arrays([names] * 2)])
def test_a_file_names_one_function_and_no_class(tmp_path, index, remove_data):
    graph, data = simulated(0, individuals=True, noise=0.2)
    data = data.assign(name=data.index, flag=data["z"] > 0).set_axis(index(list(data.index)))
    formula = "y ~ I(x - x.mean()) + group + flag + offset(z)"
    options = {"process": nr.OU(bounds=(0.1, 2)), "measurement_error": True, "taxon": "name"}
    fit = nr.pgls(formula, data, graph, rename=lambda name: name, **options)
    expected = str(fit.summary()), fit.predict(data)
    fit.save(tmp_path / "fit.pickle", remove_data)
    codes = [code.name for code, _, _ in pickletools.genops((tmp_path / "fit.pickle").read_bytes())]
    assert sum("GLOBAL" in code for code in codes) == 1
    loaded = nr.load(tmp_path / "fit.pickle")
    assert str(loaded.summary()) == expected[0]
    pd.testing.assert_series_equal(loaded.predict(data), expected[1])
    if not remove_data:
        pd.testing.assert_series_equal(loaded.resid, fit.resid)


def test_a_users_own_process_is_kept():
    class Slow(nr.Process):
        def transition(self, value, edges):
            return 1.0, np.sqrt(edges.length)

    fit = nr.pgls("y ~ x", five_taxa(), TREE, process=Slow())
    pd.testing.assert_frame_equal(reloaded(fit).loo(), fit.loo())


def test_a_function_that_python_3_11_saved_is_never_run():
    """Version 0.1.0 wrote this fit of ``y ~ halved(x)``."""
    first = nr.load(STORED / "own_function_1.pickle")
    for fit in (first, reloaded(first)):
        assert fit.params["halved(x)"] == pytest.approx(0.185440, abs=1e-6)
        assert "-13.754" in str(fit.summary())
        assert fit.evo_conf_int().notna().all(axis=None)
        with pytest.raises(nr.NetregError, match="halved, which was saved by another version"):
            fit.predict({"x": [1.0]})


def test_a_function_runs_only_in_the_python_that_saved_it(monkeypatch):
    shift = 1

    def halved(x):
        return x / 2 + shift

    fit = nr.pgls("y ~ halved(x)", five_taxa(), TREE)
    saved, new = pickle.dumps(fit), {"x": [1.0]}
    assert_allclose(pickle.loads(saved).predict(new), fit.predict(new))
    # As in format 1, which does not name its Python.
    assert own_code.revived(own_code.dumped(halved)["pickled"])(4) == 3
    monkeypatch.setattr(sys.implementation, "cache_tag", "cpython-399")
    later = pickle.loads(saved)
    monkeypatch.undo()
    assert_allclose(later.pvalues, fit.pvalues)
    with pytest.raises(nr.NetregError, match="another version of Python"):
        later.predict(new)


def test_the_choice_of_auto_stands(monkeypatch):
    graph, data = simulated(0, 40, noise=3)
    fit = nr.pgls("y ~ x", data, graph)
    text, loaded = str(fit.summary()), reloaded(fit)
    monkeypatch.setattr("ete_netreg.inference.choice._judge", None)
    assert "lambda (auto)" in text and str(loaded.summary()) == text


def test_what_is_no_saved_fit_is_refused(tmp_path, monkeypatch):
    whole = pickle.dumps(fit := nr.pgls("y ~ x", five_taxa(), TREE))
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT", 99)
        future = pickle.dumps(fit)
    for content, message in (
        (whole[:-40], "Cannot open"),
        (b"x,y\n1,2\n", "Cannot open"),
        (pickle.dumps(nr.Network(TREE)), "holds a Network"),
        (future, "format 99 by a later release"),
    ):
        with pytest.raises(nr.FormatError, match=message):
            nr.load(io.BytesIO(content))
    with pytest.raises(nr.FormatError, match="No such file"):
        nr.load(tmp_path / "absent.pickle")


def test_statsmodels_objects_are_built_on_first_use():
    fit = nr.pgls("y ~ x", five_taxa(), TREE)
    fit.params, fit.bse, fit.pvalues, fit.llf, fit.summary(), pickle.dumps(fit)
    assert "_results" not in vars(fit)
    assert isinstance(fit, RegressionResultsWrapper) and isinstance(fit.model, GLS)
