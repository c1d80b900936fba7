"""The models of a selection: all on the same rows and under one process, each with its own θ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.arrays import Bools, Floats
from ete_netreg.batches.rows import Row, fitted
from ete_netreg.data.counts import Counts, Outcome
from ete_netreg.data.dataset import Dataset, as_table, from_table, named_graph
from ete_netreg.data.design import Design, Response
from ete_netreg.data.formula import Formula
from ete_netreg.errors import DataError, NetregError, warn
from ete_netreg.evolution.covariance import Covariance
from ete_netreg.fitting.estimation import estimate
from ete_netreg.fitting.subsets import Subsets, can_share
from ete_netreg.inference.choice import objections
from ete_netreg.inference.marginals import Marginals
from ete_netreg.inference.regression import Regression
from ete_netreg.models.results import NetworkGLSResults
from ete_netreg.options import Options
from ete_netreg.parallel import run_tasks
lazy from ete_netreg.inference.glm import GLMRegression
lazy from ete_netreg.models.glm_results import NetworkGLMResults

_BATCH = 32
type _Rows = Response | Counts


class Candidates:
    """Fits of any of `formulas`, or of parts of them, on the rows that all of them can use.

    A model is its formula, with a row of `columns` if it has just those of the fullest model.
    """

    def __init__(
        self,
        formulas: Sequence[str],
        data: Any,
        network: Any,
        options: Options,
        variables: Mapping[str, Any],
        outcome: Outcome | None,
    ) -> None:
        words = " ".join([*formulas, *options.error_columns, *(outcome.columns if outcome else ())])
        # Copies, since models are fitted later, when the user's own may have changed.
        self._table = as_table(data, options.taxon, words).copy()
        names = set(re.findall(r"\w+", words)) - {*self._table.columns, "np"}
        self._variables = {name: variables[name] for name in names if name in variables}
        self._graph, self._options = named_graph(network, options), replace(options, rename=None)
        #: With any offset written out, so that each says all of its model.
        self.formulas = [
            outcome.with_offset(own, self._table) if outcome else own for own in formulas
        ]
        self._outcome = outcome and outcome._replace(offset=None)
        self._among: Any = True
        for text in self.formulas:
            self._among &= Formula(text, self._table, self._variables).is_complete()
        datasets = [self.dataset(text, is_quiet=at > 0) for at, text in enumerate(self.formulas)]
        self.terms: list[Any] = [own.terms for own in datasets]
        self.fullest = max(datasets, key=lambda own: len(own.response.design.names))
        #: Why "auto" chose the process; empty if the user named it.
        self.choice, self._subsets = "", None
        regression = Regression.of(self.fullest, self._options)
        self._covariance = regression.covariance
        if outcome is None:
            whole = regression.estimate
            for objection in objections(whole):
                warn(objection)
            self.choice = whole.choice and f"That was decided on the fullest model. {whole.choice}"
            self._covariance = whole.covariance
            self._subsets = Subsets(whole) if can_share(whole) else None
        self.process = self._covariance.process.name
        self._options = replace(self._options, process=self._covariance.process)

    def describe(self) -> str:
        response = self.fullest.response
        if self._outcome is None:
            return f"by ML under {self.process}. {self.choice}".rstrip()
        success = f" A success is {response.levels[1]}." if response.levels else ""
        family = response.family
        return f"{family.name} with a {family.link} link, under {self.process}.{success}"

    def dataset(self, text: str, is_quiet: bool = True) -> Dataset:
        options = replace(self._options, unmatched="drop") if is_quiet else self._options
        given = self._table, self._graph, options, self._variables
        return from_table(text, *given, is_quiet=is_quiet, outcome=self._outcome, among=self._among)

    def results(self, text: str, cautions: list[str]) -> Any:
        kinds: tuple[Any, Any] = Regression, NetworkGLSResults
        if self._outcome is not None:
            kinds = GLMRegression, NetworkGLMResults
        regression = kinds[0].of(self.dataset(text), self._options, self.choice)
        regression.record.cautions.extend(cautions)
        return kinds[1].of(regression)

    def scores(self, texts: list[str], columns: Bools | None, n_jobs: int | None) -> pd.DataFrame:
        """A row per model: k, those of k within taxa, llf, the free parameters and a note."""
        if columns is not None and self._subsets is not None:
            with suppress(np.linalg.LinAlgError):  # V is all but singular somewhere.
                llf, values = self._subsets.maxima(columns)
                count = columns.sum(axis=1) + 1 + len(values)
                return pd.DataFrame({"k": count, "inner": 0, "llf": llf, **values, "note": ""})
        return pd.DataFrame(list(self._each(_score, texts, columns, n_jobs)))

    def coefficients(
        self, texts: list[str], columns: Bools | None, n_jobs: int | None
    ) -> Iterator[tuple[list[str], Marginals]]:
        return self._each(_coefficients, texts, columns, n_jobs)

    def require_one_coding(self, texts: list[str]) -> None:
        """Refuse models in which one effect has two names, which would share it between them."""
        columns: dict[str, Floats] = {}
        for response in (self.dataset(text).response for text in texts):
            rows = response.design.by_row(response.groups)
            columns.update(zip(response.design.names, rows.T, strict=True))
        try:
            if len(columns) < len(rows):
                Design(np.column_stack(list(columns.values())), list(columns))
        except DataError as error:
            raise DataError(
                f"The models write one effect in two ways, so they cannot be averaged: "
                f"{str(error).rpartition(':')[0]}. Write it alike in all, with an intercept."
            ) from None

    def _each(
        self, work: Any, texts: list[str], columns: Bools | None, n_jobs: int | None
    ) -> Iterator[Any]:
        if columns is None:
            responses = (self.dataset(text).response for text in texts)
        else:
            responses = (_with_columns(self.fullest.response, own) for own in columns)
        total, shared = -(-len(texts) // _BATCH), (work, self._covariance, self._options)
        tasks = ((*shared, list(islice(responses, _BATCH))) for _ in range(total))
        for batch in run_tasks(_run, tasks, total=total, n_jobs=n_jobs, title="Models"):
            yield from batch


def _with_columns(whole: _Rows, columns: Bools) -> _Rows:
    design = whole.design
    deviations = None if design.deviations is None else design.deviations[:, columns]
    deviations = deviations if deviations is not None and deviations.any() else None
    part = Design(design.exog[:, columns], list(compress(design.names, columns)), deviations)
    if isinstance(whole, Counts):
        return replace(whole, design=part)
    return Response(whole.endog, part, whole.groups, whole.name, whole.hidden_ss)


def _run(work: Any, covariance: Covariance, options: Options, batch: list[_Rows]) -> list[Any]:
    return [work(covariance, response, options) for response in batch]


def _score(covariance: Covariance, response: _Rows, options: Options) -> Row:
    return {"inner": response.design.inner_width, **_likelihood(covariance, response, options)}


def _likelihood(covariance: Covariance, response: _Rows, options: Options) -> Row:
    try:
        if isinstance(response, Counts):
            record = fitted(covariance, response, options)
            found = {"k": record.num_params, "llf": record.llf, "sigma2": record.sigma2}
            return {**found, **record.free, "note": " ".join(record.cautions)}
        fit = estimate(covariance, response, options)  # A record would weigh θ too, for nothing.
    except NetregError as error:
        return {"k": np.nan, "llf": np.nan, "note": str(error)}
    return {"k": fit.num_params, "llf": fit.llf, **fit.values, "note": " ".join(fit.cautions())}


def _coefficients(
    covariance: Covariance, response: _Rows, options: Options
) -> tuple[list[str], Marginals]:
    found = fitted(covariance, response, options).coefficients
    return found.names, found.each
