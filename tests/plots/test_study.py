import numpy as np
import pytest

import ete_netreg as nr


@pytest.fixture(scope="module")
def table():
    return nr.polytomy_study("pure_birth", 16, ["bm", "ou"], levels=[2, 8], replicates=4)


def centres(ax, kind):
    return next(line for line in ax.lines if line.get_label() == kind).get_ydata()


def test_medians_by_level(table, ax):
    nr.plot_polytomy_study(table, ax=ax)
    medians = table.groupby(["kind", "level"])["sigma2"].median()
    for kind in ("resolved", "root", "clade"):
        np.testing.assert_allclose(centres(ax, kind), medians[kind])
    assert centres(ax, "true")[0] == 1.2


@pytest.mark.parametrize(("measure", "column"), [("mse", "slope_mse"), ("coverage", "coverage")])
def test_means_agree_with_the_summary(table, ax, measure, column):
    nr.plot_polytomy_study(table, measure, "process", ax)
    summary = nr.polytomy_summary(table, ["kind", "process"])
    np.testing.assert_allclose(centres(ax, "root"), summary.query("kind == 'root'")[column])


def test_the_overview_has_nine_panels(table, own_figures):
    assert len(nr.plot_polytomy_study(table).axes) == 9


def test_bad_input_is_named(table, ax):
    with pytest.raises(nr.DataError, match="a row per fit"):
        nr.plot_polytomy_study(nr.polytomy_summary(table), ax=ax)
    with pytest.raises(nr.NetregError, match="by must be one of level"):
        nr.plot_polytomy_study(table, by="colour", ax=ax)
