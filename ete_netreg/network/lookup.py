"""Finding tips among the labels of a user's table."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ete_netreg.arrays import Ints
from ete_netreg.names import name_key


def positions(names: Sequence[str], labels: Iterable[object], *, many: bool = False) -> Ints:
    """Where each name is among the labels: as written, else by a key unique to both; or -1.

    With `many`, several names may lead to one label, as individuals do to their taxon.

    >>> positions(["Mus_musculus", "B", "C"], ["B", "mus musculus"]).tolist()
    [1, 0, -1]
    """
    exact = {str(label): position for position, label in enumerate(labels)}
    found = [exact.get(name, -1) for name in names]
    if -1 not in found:
        return np.array(found, dtype=np.int64)
    wanted = set() if many else set(names)
    spare: dict[str, int] = {}
    for label, position in exact.items():
        if label not in wanted:
            spare[name_key(label)] = -1 if name_key(label) in spare else position
    keys = {at: name_key(names[at]) for at, position in enumerate(found) if position < 0}
    counts = Counter(keys.values())
    for at, key in keys.items():
        if many or counts[key] == 1:
            found[at] = spare.get(key, -1)
    return np.array(found, dtype=np.int64)
