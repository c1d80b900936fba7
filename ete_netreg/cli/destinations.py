"""Checks of where a command will write, made before it does any work."""

from argparse import Namespace
from pathlib import Path

from ete_netreg.errors import NetregError


def settle_destinations(options: Namespace) -> None:
    """Refuse to write over an input, and take the format from the output file's name."""
    given = vars(options)
    inputs = [given.get(name) for name in ("network", "traits", "distances", "rename")]
    outputs = [given.get(name) for name in ("output", "plot")]
    taken = [Path(path).expanduser() for path in (*inputs, *(given.get("trees") or ())) if path]
    for output in (Path(path).expanduser() for path in outputs if path):
        if any(_is_same(output, other) for other in taken):
            raise NetregError(
                f"{output} is another file of this command. Choose a new name for it."
            )
        taken.append(output)
    suffix = Path(given.get("output") or "").suffix.lower()
    if suffix in (".xlsx", ".xls"):
        raise NetregError("Workbooks are not written. Name a .csv file, which Excel opens.")
    if "format" in given and options.format is None:
        options.format = {".csv": "csv", ".json": "json"}.get(suffix, "text")


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other) and one.is_file()
    except OSError:  # One is not there yet, or is Newick text.
        return one == other
