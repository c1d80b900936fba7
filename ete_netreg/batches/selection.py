"""Choosing among predictors by AICc."""

import html
import textwrap
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.arrays import Bools
from ete_netreg.batches.candidates import Candidates
from ete_netreg.batches.stepwise import stepwise
from ete_netreg.checks import checked_alpha, checked_count
from ete_netreg.data.counts import Outcome
from ete_netreg.data.families import takes_family
from ete_netreg.data.formula import users_variables
from ete_netreg.data.subformulas import Subformulas, holds
from ete_netreg.errors import DataError, FitError, NetregError, listing, warn
from ete_netreg.inference.averaging import averaged, weighed
from ete_netreg.inference.record import criterion
from ete_netreg.options import Options, takes_options
from ete_netreg.reports.printing import table_html, table_text
from ete_netreg.spelling import option
lazy from ete_netreg.plots.selection import plot_selection

MAX_MODELS = 4096
_ROWS_SHOWN = 10
# The last models, which together have no more than this weight, are not fitted for an average.
_NEGLIGIBLE = 1e-9


class Selection:
    """The models of `select`, the best by AICc first.

    Attributes
    ----------
    table : DataFrame
        formula, k, llf, aic, aicc, delta_aicc, weight, the free θ, and a note.
    terms : DataFrame
        Whether the model in each row of the table has each term.
    importance : Series
        By term, the total weight of the models that have it.
    process : str
    success : str
        Of a response of two words, that which is the success. Otherwise "".
    is_exhaustive : bool
        False if the search was stepwise.
    """

    def __init__(
        self,
        candidates: Candidates,
        scores: pd.DataFrame,
        terms: list[Any],
        has: Bools,
        owners: Bools | None,
        is_exhaustive: bool,
    ) -> None:
        table = weighed(scores)
        first = ["formula", "k", "llf", "aic", "aicc", "delta_aicc", "weight"]
        order = [*first, *(name for name in table if name not in (*first, "note")), "note"]
        self.table = table[order].astype({"k": "Int64"}).reset_index(drop=True)
        self._has = has[table.index]
        self._interactions = {own.name(): at for at, own in enumerate(terms) if own.factors[1:]}
        self.terms = pd.DataFrame(self._has, columns=[own.name() for own in terms], copy=True)
        totals = np.minimum(np.nan_to_num(table["weight"]) @ self._has, 1.0)
        importance = pd.Series(totals, self.terms.columns, name="importance").rename_axis("term")
        self.importance = importance.sort_values(ascending=False, kind="stable")
        self.process, self.match = candidates.process, candidates.fullest.match
        self.success = "".join(getattr(candidates.fullest.response, "levels", [])[1:])
        self.is_exhaustive, self._candidates, self._owners = is_exhaustive, candidates, owners
        # The user may sort or trim the public tables.
        self._formulas = table["formula"].tolist()
        self._weights = table["weight"].fillna(0.0).to_numpy(copy=True)

    def __repr__(self) -> str:
        return f"{table_text(self.table.head(_ROWS_SHOWN))}\n{textwrap.fill(self._caption(), 88)}"

    def _repr_html_(self) -> str:
        return f"{table_html(self.table.head(_ROWS_SHOWN))}<p>{html.escape(self._caption())}</p>"

    def _caption(self) -> str:
        count, how = len(self._formulas), "" if self.is_exhaustive else ", found stepwise,"
        models = f"The best {_ROWS_SHOWN} of " * (count > _ROWS_SHOWN) + f"{count:,} model"
        taxa = f"on {len(self.match.taxa):,} taxa"
        return f"{models}{'s' * (count > 1)}{how} {taxa}, {self._candidates.describe()}"

    def fit(self, row: int = 0) -> Any:
        """The whole fit of a row of the table. It warns that its p-values ignore the choice."""
        count = len(self._formulas)
        if isinstance(row, bool) or not isinstance(row, Integral) or not -count <= row < count:
            raise NetregError(f"row must be a number from 0 to {count - 1}, not {row!r}.")
        caution = (
            f"This model was picked from {count:,} on these same data. Its p-values and intervals "
            "ignore that, and are too small and too narrow. Report the selection's average()."
        )
        return self._candidates.results(self._formulas[row], [caution] * (count > 1))

    def average(self, alpha: float = 0.05, *, n_jobs: int | None = None) -> pd.DataFrame:
        """The coefficients averaged by weight, as 0 where absent: coef, se, lower and upper.

        The intervals allow for the choice of model, besides all that a single fit's allow for.
        """
        alpha, weights = checked_alpha(alpha), self._weights
        count = int(np.count_nonzero(weights[::-1].cumsum() > _NEGLIGIBLE))
        columns = _columns(self._has[:count], self._owners)
        if columns is None:
            self._candidates.require_one_coding(self._formulas[:count])
        shares = weights @ self._has
        if mixed := [name for name, at in self._interactions.items() if 0.01 < shares[at] < 0.99]:
            warn(
                f"Only some models have {listing(mixed)}. In those, a main effect is the effect "
                "where the other predictor is 0, or at its first level. For an average with one "
                "meaning write center(x) and C(g, Sum), or keep the interaction in all models."
            )
        fits = self._candidates.coefficients(self._formulas[:count], columns, n_jobs)
        table = averaged(fits, weights[:count], alpha)
        places = {
            name: at for at, name in enumerate(self._candidates.fullest.response.design.names)
        }
        return table.loc[sorted(table.index, key=lambda name: places.get(name, len(places)))]

    def plot(self, ax: Any = None, *, models: int = 20) -> Any:
        """Draw which terms the best `models` have, with their weights and the terms' importance."""
        return plot_selection(self, ax, checked_count("models", models))


@takes_family
@takes_options()
def select(
    formula: str | Iterable[str],
    data: Any,
    network: Any,
    *,
    keep: str | Iterable[str] | None = None,
    max_models: int = MAX_MODELS,
    family: Any = None,
    link: Any = None,
    trials: Any = None,
    offset: str | None = None,
    n_jobs: int | None = None,
    eval_env: Any = None,
    options: Options,
) -> Selection:
    """Rank models by AICc: all on the same rows, by ML, under one process, each with its own θ.

    Parameters
    ----------
    formula : str or list of str
        The fullest model, for every subset of its terms in which an interaction has its margins.
        Or the models themselves. "auto" chooses the process on the one with most coefficients.
    keep : str or list of str, optional
        Terms that every subset has. The intercept and offsets always stay.
    max_models : int
        With more subsets than this the search is stepwise, and warns.
    family, link, trials, offset
        With a `family` each fit is `pglm`'s, with its options and defaults.
    """
    if options.reml:
        raise NetregError(
            "REML likelihoods of different predictors cannot be compared. Leave out "
            f"{option('reml', True)}."
        )
    texts, most = _texts(formula, keep), checked_count("max_models", max_models)
    variables, outcome = users_variables(eval_env), Outcome.if_any(family, link, trials, offset)
    candidates = Candidates(texts, data, network, options, variables, outcome)
    if isinstance(formula, str):
        space = Subformulas(candidates.terms[0], keep, variables)
        terms, owners = space.terms, space.owners()

        def score(models: list[int]) -> pd.DataFrame:
            columns = _columns(holds(models, len(terms)), owners)
            return _scores(candidates, [space.text(own) for own in models], columns, n_jobs)

        every = space.every(most)
        models, scores = stepwise(space, score, most) if every is None else (every, score(every))
        has, is_exhaustive = holds(models, len(terms)), every is not None
    else:
        (terms, has), owners, is_exhaustive = _listed(candidates, texts), None, True
        scores = _scores(candidates, candidates.formulas, None, n_jobs)
    _report(scores, is_exhaustive, most)
    return Selection(candidates, scores, terms, has, owners, is_exhaustive)


def _texts(formula: Any, keep: Any) -> list[str]:
    if isinstance(formula, str):
        return [formula]
    texts = list(formula) if isinstance(formula, Iterable) else []
    if isinstance(formula, pd.DataFrame) or not (
        texts and all(isinstance(own, str) for own in texts)
    ):
        raise DataError(
            'A formula, or a list of them, comes first, as in select("y ~ a + b", data, network).'
        )
    if keep is not None:
        raise DataError("keep has no use with a list of formulas. Write those terms in each.")
    return texts


def _listed(candidates: Candidates, texts: list[str]) -> tuple[list[Any], Bools]:
    """All the terms of the user's own formulas, and which of them each has."""
    sides, seen = [own.sides for own in candidates.terms], dict[Any, int]()
    for at, own in enumerate(sides):
        if own.response != sides[0].response:
            raise DataError(
                f"{texts[0]!r} and {texts[at]!r} have different responses, so their likelihoods "
                "cannot be compared. Give all formulas the same left side."
            )
        first = seen.setdefault((frozenset(own.predictors), frozenset(own.offsets)), at)
        if first != at:
            raise DataError(
                f"{texts[first]!r} and {texts[at]!r} are one model, which would get twice its "
                "weight. Leave one out."
            )
    terms = list(dict.fromkeys(term for own in sides for term in own.predictors if term.factors))
    return terms, np.array([[term in own.predictors for term in terms] for own in sides], bool)


def _columns(has: Bools, owners: Bools | None) -> Bools | None:
    """Each model's columns among the fullest's: its terms', and the intercept."""
    return None if owners is None else np.ascontiguousarray(has @ owners | ~owners.any(axis=0))


def _scores(
    candidates: Candidates, texts: list[str], columns: Bools | None, n_jobs: int | None
) -> pd.DataFrame:
    scores = candidates.scores(texts, columns, n_jobs)
    count, llf = scores["k"].to_numpy(), scores["llf"].to_numpy()
    given = llf, count, len(candidates.fullest.match.taxa), scores.pop("inner").to_numpy()
    return scores.assign(formula=texts, **{own: criterion(own, *given) for own in ("aic", "aicc")})


def _report(scores: pd.DataFrame, is_exhaustive: bool, most: int) -> None:
    lacks = scores["aicc"].isna()
    if lacks.any():
        scores.loc[lacks & scores["llf"].notna(), "note"] = "The taxa are too few for its AICc."
        if lacks.all():
            raise FitError(f"No model can be ranked. {scores['note'].iloc[0]}")
        warn(f"{lacks.sum()} of {len(lacks)} models have no AICc, and no weight. See their note.")
    if not is_exhaustive:
        warn(
            f"There are over {most:,} models, so the search was stepwise. It fitted "
            f"{len(scores):,}, and may have missed the best. Weights, importance and averages are "
            f"over those alone. To fit all, raise {option('max_models')}."
        )
