"""The formulas that a selection chooses among. A model is a number, with a bit for each term."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import patsy

from ete_netreg.arrays import Bools
from ete_netreg.data.formula_columns import FormulaColumns
from ete_netreg.data.r_syntax import for_patsy
from ete_netreg.data.syntax import sides_of
from ete_netreg.errors import DataError, listing


def holds(models: list[int], count: int) -> Bools:
    """A row for each model, which says which of `count` terms it has."""
    size = count // 8 + 1
    cells = np.frombuffer(b"".join(model.to_bytes(size, "little") for model in models), np.uint8)
    return np.unpackbits(cells.reshape(-1, size), 1, count, "little").astype(bool)


class Subformulas:
    """The subsets of a formula's terms in which an interaction has all of its margins."""

    def __init__(self, whole: FormulaColumns, keep: Any, variables: Mapping[str, Any]) -> None:
        sides, self._whole = whole.sides, whole
        #: With interactions last, so that margins come before what needs them.
        self.terms = sorted(filter(_order, sides.predictors), key=_order)
        self.names = [term.name() for term in self.terms]
        self._has_intercept = len(self.terms) < len(sides.predictors)
        self._response = sides.response[0].name()
        self._offsets = [f"offset{term.name()[1:]}" for term in sides.offsets]
        factors = [set(term.factors) for term in self.terms]
        self._margins = [
            sum(1 << at for at, other in enumerate(factors) if other < own) for own in factors
        ]
        self.fullest, self.least = (1 << len(self.terms)) - 1, 0
        for term in _kept(keep, variables):
            if term not in self.terms:
                raise DataError(
                    f"keep names {term.name()}, which is no term of the formula. Its terms are "
                    f"{listing(self.names, 20)}."
                )
            at = self.terms.index(term)
            self.least |= 1 << at | self._margins[at]

    def every(self, most: int) -> list[int] | None:
        """All the models, unless there are more than `most`."""
        models = [self.least]
        for at, margins in enumerate(self._margins):
            if not self.least >> at & 1:
                models += [own | 1 << at for own in models if own & margins == margins]
            if len(models) - self._is_void(self.least) > most:
                return None
        return [own for own in models if not self._is_void(own)]

    def smallest(self) -> list[int]:
        return list(self.neighbours(0)) if self._is_void(self.least) else [self.least]

    def neighbours(self, model: int) -> Iterator[int]:
        """The models with one term more, or one less."""
        needed = self.least
        for at, margins in enumerate(self._margins):
            needed |= margins * (model >> at & 1)
        for at, margins in enumerate(self._margins):
            other = model ^ 1 << at
            if model & margins == margins and not needed >> at & 1 and not self._is_void(other):
                yield other

    def text(self, model: int) -> str:
        names = [name for at, name in enumerate(self.names) if model >> at & 1] + self._offsets
        return f"{self._response} ~ {' + '.join(['0'] * (not self._has_intercept) + names) or 1}"

    def owners(self) -> Bools | None:
        """Which columns of the whole each term has; None if a model's would not be among those.

        patsy codes a category by the terms around it. That stays the same only with an intercept
        and with all margins. Which halves a number keeps within taxa depends on the others too.
        """
        info = self._whole.design_info
        if not self._has_intercept or self._whole.split is not None:
            return None
        for term in self.terms:
            margins = map(patsy.Term, combinations(term.factors, _order(term) - 1))
            has_category = any(info.factor_infos[own].categories for own in term.factors)
            if has_category and not all(own in info.term_slices for own in margins):
                return None
        owners = np.zeros((len(self.terms), len(info.column_names)), bool)
        for at, term in enumerate(self.terms):
            owners[at, info.term_slices[term]] = True
        return owners

    def _is_void(self, model: int) -> bool:
        return not (model or self._has_intercept)


def _order(term: patsy.Term) -> int:
    return len(term.factors)


def _kept(keep: Any, variables: Mapping[str, Any]) -> list[patsy.Term]:
    texts = [] if keep is None else [keep] if isinstance(keep, str) else keep
    try:
        sides = [sides_of(for_patsy(f"~ {own.lstrip(' ~')}"), variables) for own in texts]
    except patsy.PatsyError, SyntaxError, TypeError, AttributeError:
        raise DataError(f'keep must list terms, such as ["log(mass)"], not {keep!r}.') from None
    return [term for own in sides for term in own.predictors if term.factors]
