"""A response of successes or counts, checked cell by cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ete_netreg.arrays import Bools, Floats
from ete_netreg.data.design import Design
from ete_netreg.data.families import Family, as_family
from ete_netreg.data.groups import Groups
from ete_netreg.errors import DataError, NetregError, listing
from ete_netreg.formats.tables.cells import MISSING_AMONG_NUMBERS
from ete_netreg.spelling import option

# Beyond this, rounding in a row's log-likelihood passes the fit's tolerance.
_LARGEST = 1e10
_GAPS = MISSING_AMONG_NUMBERS - {"-", "none", "missing", "null"}


class Outcome(NamedTuple):
    """What a user says of such a response. `trials` and `offset` are as they were given."""

    family: Family
    trials: Any = None
    offset: Any = None

    @property
    def columns(self) -> list[str]:
        """The columns, or expressions, that it names."""
        given = list(self.trials.values()) if isinstance(self.trials, Mapping) else [self.trials]
        return [own for own in (*given, self.offset) if isinstance(own, str)]

    def with_offset(self, formula: str, table: pd.DataFrame) -> str:
        """As a term of the formula, the offset is read from new rows too."""
        if (offset := self.offset) is None:
            return formula
        if not isinstance(offset, str):
            raise DataError(
                f"With a formula, {option('offset')} takes a column's name or an expression, as "
                f"in {option('offset', 'log(effort)')}."
            )
        is_odd = offset in table.columns and not offset.isidentifier()
        return f"{formula} + offset({f'Q({offset!r})' if is_odd else offset})"

    @classmethod
    def of(cls, family: Any, link: Any, trials: Any = None, offset: Any = None) -> Outcome:
        own = as_family(family, link)
        if trials is not None and not own.is_binomial:
            raise NetregError(
                f"{option('trials')} is for the binomial family. For counts over unequal efforts "
                f"use {option('offset', 'log(effort)')}."
            )
        return cls(own, trials, offset)

    @classmethod
    def if_any(cls, family: Any, link: Any, trials: Any, offset: Any) -> Outcome | None:
        """None for a Gaussian response."""
        if family is not None:
            return cls.of(family, link, trials, offset)
        for name, given in {"link": link, "trials": trials, "offset": offset}.items():
            if given is not None:
                raise NetregError(f"{option(name)} needs {option('family')}.")
        return None


@dataclass(eq=False)
class Counts:
    """Each row's successes of its `trials`, or its count. It stands where a `Response` would."""

    endog: Floats
    design: Design
    groups: Groups
    name: str
    family: Family
    trials: Floats
    offset: Floats
    #: The words for failure and success; empty if the response is numbers.
    levels: list[str]

    @property
    def is_binary(self) -> bool:
        return self.family.is_binomial and self.trials.max() == 1

    @property
    def num_taxa(self) -> int:
        return len(self.design.exog)

    @property
    def df_resid(self) -> int:
        return self.num_taxa - self.design.between_width

    @property
    def basis(self) -> Floats:
        """The design on its basis, by row."""
        design, rows = self.design, self.design.basis[self.groups.taxon]
        return rows if design.deviations is None else rows + design.within_basis

    def merged(self) -> Counts:
        """With a taxon's single trials at the same predictors as one row of several trials."""
        if not (self.is_binary and self.groups.num_within):
            return self
        keys = np.column_stack([self.groups.taxon, self.offset, self.design.by_row(self.groups)])
        keys, row = np.unique(keys, axis=0, return_inverse=True)
        groups, row = Groups(keys[:, 0].astype(np.int64)), row.ravel()
        design = Design.of_rows(keys[:, 2:], self.design.names, groups)
        endog, trials = (np.bincount(row, own).astype(float) for own in (self.endog, self.trials))
        offset = keys[:, 1].copy()
        return Counts(endog, design, groups, self.name, self.family, trials, offset, self.levels)

    def checked(self, taxa: Sequence[str]) -> Counts:
        """Itself, if every cell is possible. `taxa` are the groups' names."""
        y, trials, name = self.endog, self.trials, self.name

        def require(is_good: Bools, values: Floats, rule: str, advice: str = "") -> None:
            if not is_good.all():
                bad = zip(values[~is_good].tolist(), self.groups.taxon[~is_good], strict=True)
                cells = listing(f"{value:.12g} for {taxa[taxon]}" for value, taxon in bad)
                raise DataError(f"{rule}, but has {cells.replace('nan ', 'no number ')}.{advice}")

        self._require_two_levels()
        require(np.isfinite(self.offset), self.offset, "The offset must be a finite number")
        is_whole = (trials >= 1) & (trials <= _LARGEST) & (trials == np.round(trials))
        require(is_whole, trials, f"{option('trials')} must be a whole number from 1 to 1e10")
        advice = f" For a proportion give the successes, and {option('trials')}."
        if not self.family.is_binomial:
            advice = f" For a rate give the count, and {option('offset', 'log(effort)')}."
        is_whole = (y >= 0) & (y <= _LARGEST) & (y == np.round(y))
        require(is_whole, y, f"{name} must be a whole number from 0 to 1e10", advice)
        if self.is_binary:
            advice = f" Give {option('trials')}, or for counts {option('family', 'poisson')}."
            if len(values := np.unique(y)) == 2:
                advice = f" To make {values[1]:g} the success, write I({name} == {values[1]:g})."
            require(y <= 1, y, f"{name} must be 0 or 1", advice)
        elif self.family.is_binomial:
            require(y <= trials, y, f"{name} cannot have more successes than trials")
        # Equal counts still differ in their rates, if the trials or the offsets do.
        is_full = self.family.is_binomial and (y == trials).all()
        if not np.ptp(y) and (is_full or not y[0] or not np.ptp(trials) + np.ptp(self.offset)):
            value = self.levels[int(y[0])] if self.levels else f"{y[0]:g}"
            raise DataError(f"{name} is the same ({value}) in all {len(y)} rows.")
        if is_full:
            raise DataError(f"{name} has only successes in all {len(y)} rows.")
        return self

    def doubts(self) -> list[str]:
        """What is possible, but more often a slip or too little."""
        y, offset, found = self.endog, self.offset, []
        rarer = min(y.sum(), (self.trials - y).sum() if self.family.is_binomial else np.inf)
        if rarer == 1 and self.design.is_slope.any():
            found.append(
                f"The fit of {self.name} rests on one event. Its slopes "
                "are then mostly the penalty's, and a test can find little."
            )
        if not self.family.is_binomial and offset.min() > 0:
            given, logged = (y @ special.log_softmax(own) for own in (offset, np.log(offset)))
            if logged - given > y.sum() / 10 + 10:
                found.append(
                    f"The offset is added to the logarithm of the count, but its own logarithm "
                    f"fits {self.name} far better. For an effort, give log(effort)."
                )
        return found

    def _require_two_levels(self) -> None:
        name, levels = self.name, self.levels
        if levels and not self.is_binary:
            raise DataError(
                f"{name} holds categories ({listing(levels)}), where counts are needed. Two "
                f"categories take {option('family', 'binomial')}, without {option('trials')}."
            )
        if gaps := [own for own in levels if own.lower() in _GAPS]:
            raise DataError(
                f"{name} holds {gaps[0]!r}, which looks like a gap. Empty those cells, or pass "
                f"{option('na_values', gaps[0])} when reading the table. If it is a category, "
                f'write I({name} == "{gaps[0]}").'
            )
        if len(levels) > 2:
            raise DataError(
                f"{name} has {len(levels)} categories ({listing(levels)}), and a binary response "
                f'has two. Merge some, or single one out, as in I({name} == "{levels[0]}").'
            )


def coded(values: Any) -> tuple[Any, list[str]]:
    """Words or booleans as the numbers of their levels, and those. Numbers stay as they are."""
    if np.ndim(values) != 1:
        return values, []
    column = pd.Series(values).infer_objects()
    kind = pd.api.types.infer_dtype(column)
    if kind not in ("string", "boolean", "categorical"):
        return values, []
    codes, levels = pd.factorize(column, sort=True)
    if kind == "string":  # Capitals must not put "Present" before "absent".
        levels = pd.Index(sorted(levels, key=str.casefold))
        codes = levels.get_indexer(column)
    numbers = pd.Series(np.where(codes < 0, np.nan, codes), column.index, name=column.name)
    return numbers if isinstance(values, pd.Series) else numbers.to_numpy(), list(map(str, levels))


def is_zeros_and_ones(values: Floats) -> bool:
    return values.item(0) in (0, 1) and set(values.tolist()) == {0, 1}
