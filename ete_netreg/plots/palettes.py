"""A trait's colours, from the default palette or the user's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize, to_rgba_array

from ete_netreg.arrays import Floats
from ete_netreg.errors import NetregError, listing
from ete_netreg.plots.style import COLORMAP, PALETTE

# A colour map with no more colours than this, such as "tab10", is a list of distinct ones.
_MOST_LISTED = 20


class TraitColors(NamedTuple):
    #: By node, with a row of `rgba` for each.
    values: pd.Series
    rgba: Floats
    #: That of numbers, or else each category's colour.
    scale: ScalarMappable | None
    categories: dict[str, Any]


def trait_colors(values: pd.Series, palette: Any, has_shapes: bool = True) -> TraitColors:
    """Where marks have shapes too, categories can share the default palette's colours."""
    try:
        if values.dtype.kind == "f":
            scale = ScalarMappable(Normalize(values.min(), values.max()), _color_map(palette))
            return TraitColors(values, scale.to_rgba(values.to_numpy()), scale, {})
        codes, names = pd.factorize(values, sort=True)
        if palette is None:
            cycle = np.resize(PALETTE, len(names)).tolist()
            palette = cycle if has_shapes or len(names) <= len(PALETTE) else "turbo"
        rgba = _listed(palette, list(names))
    except NetregError:
        raise
    except KeyError, TypeError, ValueError:
        raise NetregError(
            'palette must be a matplotlib colour map such as "viridis", a list of colours, or for '
            f"categories a dict of colours, not {palette!r}."
        ) from None
    return TraitColors(values, rgba[codes], None, dict(zip(names, map(tuple, rgba), strict=True)))


def _color_map(palette: Any) -> Colormap:
    if palette is None or isinstance(palette, str | Colormap):
        return colormaps.get_cmap(COLORMAP if palette is None else palette)
    if isinstance(palette, Mapping):
        raise NetregError("A dict colours categories, and this trait is numbers. Make it text.")
    rgba = to_rgba_array(palette)
    return LinearSegmentedColormap.from_list("palette", rgba if len(rgba) > 1 else [rgba[0]] * 2)


def _listed(palette: Any, names: list[str]) -> Floats:
    if isinstance(palette, str | Colormap):
        own = _color_map(palette)
        is_list = len(names) <= own.N <= _MOST_LISTED
        return own(np.arange(len(names)) if is_list else np.linspace(0.03, 0.97, len(names)))
    given = {str(key): own for key, own in palette.items()} if isinstance(palette, Mapping) else {}
    given = given or dict(zip(names, palette, strict=False))
    if lacking := [name for name in names if name not in given]:
        raise NetregError(f"palette has no colour for {listing(lacking)}. Give each category one.")
    return to_rgba_array([given[name] for name in names])
