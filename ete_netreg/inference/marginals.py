"""Tests and intervals of single numbers, each of which follows a mixture of t distributions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ete_netreg.arrays import Bools, Floats, Ints

_MOST_STEPS = 200


class Marginals(NamedTuple):
    """The components of all the numbers lie end to end, and `sizes` says how many each has."""

    estimate: Floats
    #: It describes the spread. Tests and intervals do not use it.
    se: Floats
    sizes: Ints
    weights: Floats
    centres: Floats
    scales: Floats
    df: Floats

    @classmethod
    def of(
        cls,
        estimate: Floats,
        se: Floats,
        weights: Floats,
        centres: Floats,
        scales: Floats,
        df: float | Floats,
    ) -> Marginals:
        """`centres` and `scales` have a row per number, and a column per weight."""
        shared = np.empty((2, *centres.shape))
        shared[0], shared[1].T[:] = weights, df
        sizes, scales = np.full(len(estimate), len(weights)), np.maximum(scales.ravel(), 1e-150)
        return cls(
            estimate, se, sizes, shared[0].ravel(), centres.ravel(), scales, shared[1].ravel()
        )

    @classmethod
    def classical(cls, estimate: Floats, se: Floats, df: float | Floats) -> Marginals:
        return cls.of(estimate, se, np.ones(1), estimate[:, None], se[:, None], df)

    @classmethod
    def joined(cls, parts: Sequence[Marginals]) -> Marginals:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def averaged(cls, parts: Sequence[Marginals]) -> Marginals:
        """The even mixture of several accounts of the same numbers, with the first's estimates."""
        owner = np.concatenate([np.arange(len(part.sizes)).repeat(part.sizes) for part in parts])
        both, order = cls.joined(parts), owner.argsort(kind="stable")
        components = (
            own[order] for own in (both.weights / len(parts), both.centres, both.scales, both.df)
        )
        return cls(parts[0].estimate, parts[0].se, np.bincount(owner), *components)

    def pvalues(self, null: float | Floats = 0.0) -> Floats:
        """Twice the lesser tail at `null`."""
        z = (np.repeat(null, self.sizes) if isinstance(null, np.ndarray) else null) - self.centres
        z /= self.scales
        near = special.stdtr(self.df, -np.abs(z))
        if len(near) == len(self.sizes):
            return 2 * near
        # Each tail is summed by itself: one less the other would lose a small one.
        lower, upper = np.where([z < 0, z >= 0], near, 1 - near)
        return np.minimum(2 * np.minimum(self._mean(lower), self._mean(upper)), 1.0)

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """The quantiles at alpha/2 and 1 - alpha/2."""
        heavy = self._with(self.weights > 1e-7 * alpha) if self.sizes.max(initial=0) > 1 else self
        mirrored = heavy._replace(centres=-heavy.centres)
        ends = Marginals.joined([heavy, mirrored])._quantiles(alpha / 2)
        return ends[: len(self.sizes)], -ends[len(self.sizes) :]

    def columns(self, alpha: float, title: str, with_pvalues: bool = False) -> dict[str, Floats]:
        """The estimates under `title`, then se, lower and upper."""
        lower, upper = self.interval(alpha)
        columns = {title: self.estimate, "se": self.se, "lower": lower, "upper": upper}
        return columns | {"pvalue": self.pvalues()} if with_pvalues else columns

    def _mean(self, values: Floats) -> Floats:
        return np.add.reduceat(self.weights * values, self.sizes.cumsum() - self.sizes)

    def _quantiles(self, tail: float) -> Floats:
        """Halley's method on the tail's logarithm, kept between the components' own quantiles."""
        first, sizes = self.sizes.cumsum() - self.sizes, self.sizes
        df = self.df[first]
        standard = special.stdtrit(df if (df != df[:1]).any() else df[:1], tail) * np.ones(len(df))
        own = self.centres + self.scales * standard.repeat(sizes)
        if len(own) == len(sizes):
            return own
        if (odd := self.df != df.repeat(sizes)).any():  # As in an average over models.
            own[odd] = self.centres[odd] + self.scales[odd] * special.stdtrit(self.df[odd], tail)
        low, high = np.minimum.reduceat(own, first), np.maximum.reduceat(own, first)
        middle, variance = self._mean(self.centres), np.exp(self._mean(np.log(self.scales**2)))
        between = self._mean((self.centres - middle.repeat(sizes)) ** 2)
        found = (middle + np.sqrt(variance + np.minimum(between, variance)) * standard).clip(
            low, high
        )
        df = np.minimum(df, 1e7)
        height = np.exp(special.gammaln((df + 1) / 2) - special.gammaln(df / 2))
        height /= np.sqrt(math.pi * df)
        left, narrowest = np.flatnonzero(low < high), np.minimum.reduceat(self.scales, first)
        for _ in range(_MOST_STEPS):
            if not len(left):
                break
            part, at, nu = self._part(left), found[left], df[left].repeat(sizes[left])
            z = (at.repeat(part.sizes) - part.centres) / part.scales
            with np.errstate(all="ignore"):
                mass = part._mean(_nearly_stdtr(part.df, z))
                densities = (1 + z * z / nu) ** (-(nu + 1) / 2) / part.scales
                falls = densities * z * (nu + 1) / ((nu + z * z) * part.scales)
                density, excess = part._mean(densities), np.log(mass / tail)
                slope = height[left] * density / mass
                bend = excess / 2 * (1 + part._mean(falls) / density / slope)
                step = at - excess / slope / (1 + bend.clip(-0.5, 0.5))
            low[left], high[left] = np.where(excess < 0, [at, high[left]], [low[left], at])
            is_inside = (low[left] <= step) & (step <= high[left])
            found[left] = np.where(is_inside, step, (low[left] + high[left]) / 2)
            # After a short step, the error left is about the cube of its length in scales.
            is_far = (np.abs(excess) > 1e-4) & (np.abs(step - at) > 0.015 * narrowest[left])
            left = left[(is_far | ~is_inside) & (found[left] != at)]
        return found

    def _part(self, chosen: Ints) -> Marginals:
        if len(chosen) == len(self.sizes):
            return self
        kept = self._with(np.bincount(chosen, minlength=len(self.sizes)).repeat(self.sizes) > 0)
        return Marginals(self.estimate[chosen], self.se[chosen], self.sizes[chosen], *kept[3:])

    def _with(self, is_kept: Bools) -> Marginals:
        """With only some components."""
        sizes = np.add.reduceat(is_kept, self.sizes.cumsum() - self.sizes, dtype=np.int64)
        components = (own[is_kept] for own in (self.weights, self.centres, self.scales, self.df))
        return Marginals(self.estimate, self.se, sizes, *components)


def _nearly_stdtr(df: Floats, t: Floats) -> Floats:
    """Student's distribution function, in a third of the time by Hill's (1970) normal deviate."""
    if df.min() < 20:
        return special.stdtr(df, t)
    df = np.minimum(df, 1e12)
    y, b = (df - 0.5) * np.log1p(t * t / df), 48 * (df - 0.5) ** 2
    second = (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b)
    return special.ndtr(np.copysign(np.sqrt(y) * (1 + (y + 3 - second) / b), t))
