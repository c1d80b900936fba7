"""Each result inherited from statsmodels equals dense GLS, or the right value, or refuses."""

import copy
import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.iolib.smpickle import load_pickle
from statsmodels.iolib.summary2 import summary_col
from statsmodels.regression.linear_model import GLS
from statsmodels.stats.anova import anova_lm

import ete_netreg as nr
from tests import oracle
from tests.cases import TREE, five_taxa, row_covariance, simulated

FORMULA = "y ~ x * group + z"
GRAPH, DATA = simulated(1, 30, noise=0.3)
NEW = pd.DataFrame({"x": [0.3, -1], "z": [1, 2], "group": ["c", "b"]}, ["p", "q"])
STATISTICS = """params bse tvalues pvalues scale ssr mse_resid uncentered_tss resid fittedvalues
nobs df_model df_resid eigenvals condition_number normalized_cov_params llf centered_tss ess
rsquared rsquared_adj fvalue f_pvalue mse_model mse_total"""


def dense(fit, formula=FORMULA, data=DATA, graph=GRAPH):
    sigma = row_covariance(graph, fit, data.index) / fit.sigma2
    return GLS.from_formula(formula, data, sigma=sigma).fit()


@pytest.fixture(
    scope="module",
    params=[{"process": "bm"}, {"process": "ou", "measurement_error": True}],
    ids=str,
)
def pair(request):
    fit = nr.pgls(FORMULA, DATA, GRAPH, cov_type="nonrobust", **request.param)
    return fit, dense(fit)


@pytest.fixture(scope="module")
def default():
    return nr.pgls(FORMULA, DATA, GRAPH, process="lambda")


@pytest.mark.parametrize("name", STATISTICS.split())
def test_statistics(pair, name):
    ours, theirs = (getattr(fit, name) for fit in pair)
    assert_allclose(ours, theirs, rtol=1e-8)
    if isinstance(theirs, pd.Series):
        assert ours.index.equals(theirs.index)


@pytest.mark.parametrize(
    "result",
    [
        lambda fit: fit.conf_int(0.1),
        lambda fit: fit.cov_params(),
        lambda fit: fit.t_test("x = 1, z = x").summary_frame(),
        lambda fit: fit.f_test("x = 1, z = 0").pvalue,
        lambda fit: fit.f_test(np.eye(7)[1:3]).fvalue,
        lambda fit: fit.wald_test("x = 1, z = 0", use_f=False, scalar=True).pvalue,
        lambda fit: fit.wald_test_terms(scalar=True).table.astype(float),
        lambda fit: fit.t_test_pairwise("group").result_frame["P>|t|"],
        lambda fit: anova_lm(fit, typ=2),
        lambda fit: anova_lm(fit, typ=3),
        lambda fit: fit.predict(),
        lambda fit: fit.predict(NEW),
        lambda fit: fit.predict(NEW.to_dict("list")),
        lambda fit: fit.predict(NEW.assign(x=[np.nan, 1])),
        lambda fit: fit.predict(np.ones((2, 7)), transform=False),
        lambda fit: fit.get_prediction(NEW).summary_frame(0.1).iloc[:, :4],
        lambda fit: fit.get_prediction().conf_int(),
        lambda fit: fit.model.loglike(np.arange(7) / 7),
        lambda fit: fit.model.fit("qr", "nonrobust").bse,
        lambda fit: fit.model.fit(cov_type="nonrobust", use_t=False).pvalues,
        lambda fit: (fit.wresid**2).sum(),
        lambda fit: (fit.resid_pearson**2).sum(),
    ],
)
def test_methods(pair, result):
    assert_allclose(result(pair[0]), result(pair[1]), rtol=1e-8)


def test_without_an_intercept_and_with_an_implicit_one():
    for formula in ("y ~ 0 + x + z", "y ~ 0 + group + x"):
        fit = nr.pgls(formula, DATA, GRAPH, process="bm", tau=1)
        for name in STATISTICS.split():
            assert_allclose(getattr(fit, name), getattr(dense(fit, formula), name), rtol=1e-8)


def test_criteria_count_the_variance_and_theta(default):
    k, n, deviance = 7 + 1 + 2, 30, -2 * default.llf
    assert default.aic == pytest.approx(deviance + 2 * k)
    assert default.bic == pytest.approx(deviance + np.log(n) * k)
    assert default.aicc == pytest.approx(default.aic + 2 * k * (k + 1) / (n - k - 1))
    assert default.info_criteria("hqic") == pytest.approx(deviance + 2 * k * np.log(np.log(n)))


def test_sequential_anova_is_whitened(pair):
    fit, _ = pair
    steps = ["1", "x", "x + group", "x + group + z", "x * group + z"]
    ssr = [dense(fit, f"y ~ {terms}").ssr for terms in steps]
    table = anova_lm(fit)
    assert list(table.index) == ["x", "group", "z", "x:group", "Residual"]
    assert_allclose(table["sum_sq"], [*-np.diff(ssr), ssr[-1]], rtol=1e-8)


def test_every_test_follows_the_integrated_covariance(default):
    covariance, params = default.cov_params().to_numpy(), default.params.to_numpy()
    assert default.cov_type == "integrated"
    assert not np.allclose(default.bse, default.model.fit(cov_type="nonrobust").bse, rtol=1e-3)
    assert_allclose(default.bse, np.sqrt(covariance.diagonal()))
    wald = params[1:] @ np.linalg.solve(covariance[1:, 1:], params[1:]) / 6
    assert_allclose([default.fvalue, default.f_test(np.eye(7)[1:]).fvalue], wald)
    assert default.f_pvalue == pytest.approx(default.f_test(np.eye(7)[1:]).pvalue)
    partial = [anova_lm(default, typ=kind).loc["z", "PR(>F)"] for kind in (2, 3)]
    assert_allclose([*partial, default.t_test("z = 0").pvalue], default.pvalues["z"])
    last = [anova_lm(default, typ=kind).loc["x:group", "PR(>F)"] for kind in (1, 2, 3)]
    assert_allclose(last, default.f_test(np.eye(7)[4:6]).pvalue)
    exog = default.model.exog
    assert_allclose(default.get_prediction().se_mean ** 2, (exog @ covariance @ exog.T).diagonal())


@pytest.mark.parametrize("reml", [False, True])
def test_individuals_against_the_matrix_of_all_rows(reml):
    graph, data = simulated(2, noise=0.6, individuals=True)
    data["x"] += np.random.default_rng(0).normal(0, 0.1, len(data))
    options = {"measurement_error": True, "reml": reml, "cov_type": "nonrobust"}
    fit = nr.pgls("y ~ x", data, graph, process="ou", within="mean", **options)
    means = data.assign(x=data.groupby(level=0)["x"].transform("mean"))
    other = dense(fit, "y ~ x", means, graph)
    for name in ("params", "bse", "scale", "ssr", "resid", "nobs", "centered_tss", "fvalue"):
        assert_allclose(getattr(fit, name), getattr(other, name), rtol=1e-8)
    covariance = row_covariance(graph, fit, data.index)
    llf, _, _, rss = oracle.gls(other.model.endog, other.model.exog, covariance, reml)
    assert_allclose([fit.llf, rss], [llf, len(data) - 2 * reml], rtol=1e-9)
    whitener = fit.model.whiten(np.eye(len(data)))
    assert_allclose(whitener @ covariance @ whitener.T / fit.sigma2, np.eye(len(data)), atol=1e-9)
    assert fit.df_resid == 18
    tests = [fit.f_pvalue, *(anova_lm(fit, typ=kind).loc["x", "PR(>F)"] for kind in (1, 2, 3))]
    assert_allclose([*tests, fit.pvalues["x"]], 2 * stats.t.sf(abs(other.tvalues["x"]), 18))


def test_summary_col(pair, default):
    table = summary_col([pair[0], default]).tables[0]
    assert table.loc["R-squared"].tolist() == [f"{f.rsquared:.4f}" for f in (pair[1], default)]


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.model.fit(cov_type="HC3"),
        lambda fit: fit.model.fit(cov_kwds={"maxlags": 1}),
        lambda fit: fit.get_robustcov_results("HC1"),
        lambda fit: fit.HC0_se,
        lambda fit: fit.HC3_se,
        lambda fit: anova_lm(fit, typ=2, robust="hc3"),
        lambda fit: fit.model.fit_regularized(alpha=0.1),
        lambda fit: fit.model.hessian_factor(fit.params),
        lambda fit: fit.compare_lm_test(fit),
        lambda fit: fit.get_prediction(NEW).conf_int(obs=True),
        lambda fit: fit.model.whiten(np.ones(3)),
        lambda fit: fit.predict(NEW.drop(columns="z")),
        lambda fit: fit.predict(NEW.assign(x="high")),
    ],
)
def test_refusals(default, call):
    with pytest.raises(nr.NetregError):
        call(default)


def test_contrasts_have_no_labels(default):
    assert isinstance(default.wresid, np.ndarray)
    assert isinstance(default.resid_pearson, np.ndarray)


def test_new_rows_are_read_as_the_fits_rows_were():
    data = DATA.astype({"group": "category"}).assign(n=np.arange(30) * 10**9)
    fit = nr.pgls("y ~ group + center(x) + I(n**2) + I(z > 0)", data, GRAPH, tau=1)
    assert_allclose(fit.predict(data[-1:]), fit.fittedvalues[-1:])
    assert_allclose(fit.predict(data.assign(group=DATA["group"] + " ")), fit.fittedvalues)
    for row in (data.iloc[-1], data.iloc[-1].to_dict()):
        assert_allclose(fit.predict(row), fit.fittedvalues[-1:])
    gappy = data[:2].assign(x=pd.array([pd.NA, data["x"].iloc[1]], "Float64"))
    expected = pd.Series([np.nan, fit.fittedvalues.iloc[1]], gappy.index)
    pd.testing.assert_series_equal(fit.predict(gappy), expected)
    assert_allclose(fit.get_prediction(gappy).summary_frame()["mean"], expected)
    assert fit.predict(gappy[:1]).isna().all()


def test_a_list_in_the_formula_is_no_column_of_the_new_rows():
    knots = [-0.5, 0.5]  # noqa: F841 (the formula uses it)
    fit = nr.pgls("y ~ np.digitize(x, knots)", DATA, GRAPH, tau=1)
    assert_allclose(
        fit.predict(DATA[:2].assign(x=[np.nan, 9]))[1:], fit.fittedvalues[DATA["x"] > 1][:1]
    )


def test_nested_fits_under_one_covariance():
    full, small = (nr.pgls(f, DATA, GRAPH, process="bm", tau=1) for f in (FORMULA, "y ~ x"))
    shuffled = nr.pgls("y ~ x", DATA[::-1], GRAPH, process="bm", tau=1)
    others = dense(full), dense(full, "y ~ x")
    for restricted in (small, shuffled):
        assert_allclose(full.compare_f_test(restricted), others[0].compare_f_test(others[1]))
        by_chi2 = full.compare_lr_test(restricted, method="chi2")
        assert_allclose(by_chi2, others[0].compare_lr_test(others[1]))
    assert_allclose(anova_lm(small, full), anova_lm(*others[::-1]))


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("process", ["ou", "lambda", "eb"])
def test_likelihood_ratio_of_nested_covariances(process, reml):
    full = nr.pgls("y ~ x", DATA, GRAPH, process=process, reml=reml)
    small = nr.pgls("y ~ x", DATA, GRAPH, process="bm", tau=0.5, reml=reml)
    statistic = 2 * (full.llf - small.llf)
    test = full.compare_lr_test(small, method="chi2")
    assert_allclose(test, [statistic, stats.chi2.sf(statistic, 2), 2])


@pytest.mark.parametrize(
    ("method", "full", "restricted", "message"),
    [
        ("f", {}, {}, "same V"),
        ("f", {"tau": 1}, {"tau": 1, "formula": "y ~ z + x"}, "nothing to test"),
        ("f", {"tau": 1}, {"tau": 1, "formula": "y ~ group"}, "not among"),
        ("f", {"tau": 1}, {"tau": 1, "data": DATA[1:]}, "same rows"),
        ("lr", {}, {"data": DATA[1:]}, "same rows"),
        ("lr", {}, {"formula": "I(2 * y) ~ x"}, "same rows and response"),
        ("lr", {"reml": True}, {"reml": True}, "different designs"),
        ("lr", {}, {"reml": True}, "ML and the other by REML"),
        ("lr", {}, {"network": nr.Network.from_graph(GRAPH).major_tree()}, "different networks"),
        ("lr", {"process": "ou"}, {"process": "lambda"}, "special case"),
        ("lr", {"process": "ou_random_root"}, {}, "special case"),
        ("lr", {"tau": 1}, {"tau": 0.5}, "special case"),
    ],
)
def test_comparisons_that_mean_nothing(method, full, restricted, message):
    common = {"data": DATA, "network": GRAPH, "process": "bm", "unmatched": "drop"}
    test = getattr(nr.pgls("y ~ x + z", **common | full), f"compare_{method}_test")
    with pytest.raises(nr.NetregError, match=message):
        test(nr.pgls(**common | {"formula": "y ~ x"} | restricted))


def test_one_fit_does_not_change_another():
    model = nr.NetworkGLS.from_formula("y ~ x", DATA, network=GRAPH)
    first, restricted, emptied = model.fit(), model.fit(reml=True), model.fit()
    emptied.remove_data()
    for fit, reml in ((first, False), (restricted, True), (model.fit(), False)):
        expected = nr.pgls("y ~ x", DATA, GRAPH, reml=reml)
        assert_allclose(
            [fit.llf, *fit.bse, *fit.wresid], [expected.llf, *expected.bse, *expected.wresid]
        )


def test_with_formulaic_selected(default, monkeypatch):
    results = [
        lambda fit: fit.predict(NEW),
        lambda fit: fit.get_prediction(NEW).se_mean,
        lambda fit: fit.f_test("x = 0, z = 1").pvalue,
        lambda fit: fit.t_test("z = 1").pvalue,
    ]
    expected = [result(default) for result in results]
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", "formulaic")
    fit = nr.pgls(FORMULA, DATA, GRAPH, process="lambda")
    for result, value in zip(results, expected, strict=True):
        assert_allclose(result(fit), value)
    for by_term in (fit.wald_test_terms, lambda: anova_lm(fit)):
        with pytest.raises(nr.NetregError, match="formula_engine"):
            by_term()


def saved_and_loaded(fit, **options):
    file = io.BytesIO()
    fit.save(file, **options)
    return load_pickle(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("clone", [copy.deepcopy, saved_and_loaded])
def test_copies_do_everything(default, clone):
    other = clone(default)
    assert str(other.summary()) == str(default.summary())
    for result in (anova_lm, lambda fit: fit.predict(NEW), lambda fit: fit.loo()):
        pd.testing.assert_frame_equal(pd.DataFrame(result(other)), pd.DataFrame(result(default)))


def test_a_local_function_in_the_formula():
    def doubled(values):
        return 2 * values

    fit = nr.pgls("y ~ doubled(x)", five_taxa(), TREE)
    assert_allclose(copy.deepcopy(fit).predict(five_taxa()), fit.fittedvalues)
    loaded = saved_and_loaded(fit)
    assert str(loaded.summary()) == str(fit.summary())
    assert_allclose(anova_lm(loaded), anova_lm(fit))
    assert_allclose(loaded.predict(five_taxa()), fit.fittedvalues)


def test_a_deep_ladder_loads_in_a_fresh_process(tmp_path):
    size = 3000
    ladder = "(" * size + "t0:1" + "".join(f",t{i}:{i}):1" for i in range(1, size + 1)) + ";"
    values = np.random.default_rng(0).uniform(1, 2, (size + 1, 2))
    data = pd.DataFrame(values, [f"t{i}" for i in range(size + 1)], ["x", "y"])
    fit = nr.pgls("y ~ np.log(x)", data, nr.Network(ladder))
    fit.save(tmp_path / "fit.pickle")
    script = (
        "import pickle, sys; fit = pickle.load(open(sys.argv[1], 'rb'));"
        "print(fit.llf, fit.predict({'x': [1]})[0], fit.loo()['z'].iloc[0])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "fit.pickle"]
    ).split()
    assert_allclose(np.float64(printed), [fit.llf, fit.params.iloc[0], fit.loo()["z"].iloc[0]])


def test_remove_data_keeps_the_statistics_and_the_line(default):
    fit = nr.pgls(FORMULA, DATA, GRAPH, process="lambda")
    small = saved_and_loaded(fit, remove_data=True)
    small.remove_data()
    assert len(pickle.dumps(small)) < len(pickle.dumps(default))
    for name in [*set(STATISTICS.split()) - {"resid", "fittedvalues"}, "aicc", "evo_bse"]:
        assert_allclose(getattr(small, name), getattr(default, name))
    assert str(small.summary()) == str(default.summary())
    assert_allclose(small.evo_conf_int(), default.evo_conf_int())
    assert_allclose(small.predict(NEW), default.predict(NEW))
    assert small.f_test("x = 0").pvalue == pytest.approx(default.pvalues["x"])
    for call in (
        small.loo,
        small.annotate,
        small.bootstrap,
        lambda: anova_lm(small),
        lambda: small.summary(title="Other"),
    ):
        with pytest.raises(nr.NetregError, match="remove_data"):
            call()
