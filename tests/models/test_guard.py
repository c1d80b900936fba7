"""statsmodels' functions of a fit are right under V, or refuse and say what to use."""

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from statsmodels.graphics import regressionplots as plots
from statsmodels.sandbox.regression.predstd import wls_prediction_std
from statsmodels.stats import diagnostic, outliers_influence as outliers, sandwich_covariance
from statsmodels.stats.mediation import Mediation

import ete_netreg as nr
from tests.cases import simulated

GRAPH, DATA = simulated(1, 30)
GROUPS = np.arange(30) % 5


@pytest.fixture(scope="module")
def fit():
    yield nr.pgls("y ~ x + z", DATA, GRAPH, process="bm", tau=1)
    pyplot.close("all")


def ordinary():
    return sm.OLS.from_formula("y ~ x + z + group", DATA).fit()


@pytest.mark.parametrize(
    ("call", "instead"),
    [
        (outliers.reset_ramsey, "f_test"),
        (diagnostic.linear_reset, "f_test"),
        (diagnostic.linear_rainbow, "f_test"),
        (diagnostic.linear_harvey_collier, "f_test"),
        (diagnostic.recursive_olsresiduals, "f_test"),
        (diagnostic.breaks_hansen, "f_test"),
        (diagnostic.acorr_breusch_godfrey, "loo"),
        (lambda fit: diagnostic.compare_cox(fit, ordinary()), "compare_cox is refused.*aicc"),
        (lambda fit: diagnostic.compare_j(ordinary(), fit), "aicc"),
        (lambda fit: diagnostic.compare_encompassing(fit, fit), "aicc"),
        (lambda fit: ordinary().compare_f_test(fit), "aicc"),
        (lambda fit: ordinary().compare_lr_test(fit), "aicc"),
        (lambda fit: ordinary().compare_lm_test(fit), "aicc"),
        (lambda fit: sm.stats.anova_lm(fit, ordinary()), "aicc"),
        (lambda fit: sm.stats.anova_lm(ordinary(), fit), "aicc"),
        (lambda fit: sm.stats.anova_lm(fit, fit, fit), "f_test"),
        (outliers.OLSInfluence, "OLSInfluence is refused.*loo"),
        (outliers.MLEInfluence, "loo"),
        (outliers.outlier_test, "loo"),
        (outliers.summary_table, "loo"),
        (lambda fit: fit.get_influence(), "loo"),
        (lambda fit: fit.outlier_test(), "loo"),
        (plots.influence_plot, "loo"),
        (plots.plot_leverage_resid2, "loo"),
        (plots.plot_partregress_grid, "plot_ccpr"),
        (lambda fit: plots.plot_regress_exog(fit, "x"), "plot_ccpr"),
        (lambda fit: plots.plot_added_variable(fit, "x"), "plot_ccpr"),
        (lambda fit: plots.plot_ceres_residuals(fit, "x"), "plot_ccpr"),
        (lambda fit: plots.plot_fit(fit, "x"), "predict_taxa"),
        (wls_prediction_std, "predict_taxa"),
        (lambda fit: wls_prediction_std(fit, np.ones((2, 3))), "predict_taxa"),
        (sandwich_covariance.cov_hc0, "bootstrap"),
        (sandwich_covariance.cov_hc3, "bootstrap"),
        (sandwich_covariance.cov_hac, "bootstrap"),
        (sandwich_covariance.cov_white_simple, "bootstrap"),
        (lambda fit: sandwich_covariance.cov_cluster(fit, GROUPS), "bootstrap"),
        (lambda fit: sandwich_covariance.cov_nw_groupsum(fit, 1, GROUPS), "bootstrap"),
        (lambda fit: Mediation(fit.model, fit.model, "x", "z"), "pgls"),
    ],
)
def test_what_ignores_the_covariance_is_refused(fit, call, instead):
    with pytest.raises(nr.NetregError, match=instead):
        call(fit)


def test_plots_of_the_fitted_coefficients_are_drawn(fit):
    x, part = DATA["x"], fit.params["x"] * DATA["x"]
    points = plots.plot_ccpr(fit, "x", ax=Figure().subplots()).axes[0].lines[0]
    assert_allclose(points.get_xydata(), np.c_[x, part + fit.resid])
    line = plots.plot_ccpr_grid(fit, ["x"], fig=Figure()).axes[0].lines[1]
    assert np.polyfit(*line.get_data(), 1)[0] == pytest.approx(fit.params["x"])
    fitted = plots.plot_fit(fit, "x", ax=Figure().subplots(), vlines=False).axes[0].lines[1]
    assert_allclose(fitted.get_ydata(), fit.fittedvalues[x.sort_values().index])
