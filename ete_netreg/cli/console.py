"""Speaking to a terminal: the library's messages in the command line's terms, in any encoding."""

import codecs
import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ete_netreg.errors import NetregWarning

_PHRASES = {
    "net.calibrate(distances)": "`ete-netreg calibrate`",
    "net.set_outgroup(name)": "--outgroup NAME",
    ", or read them all with read_networks()": "",
    'read_traits(..., decimal=".") or ","': "--decimal . or --decimal ,",
    ", or pass a Process": "",
    "Put the names in the index, or in a column": "Put the names in a column",
    "test_shifts)": "test_shifts in Python)",
    "new out=": "new --checkpoints folder",
    "for out=": "for --checkpoints",
    "n_jobs must": "--jobs must",
}
_OPTION = re.compile(
    r"(?<![\w-])(cov_type|header_line|index|inheritance|measurement_error|process|reml|rename"
    r'|sheet|style|tau|taxon|unmatched)=(?:True|"([^"]*)"|(\d+(?:\.\d+)?))?'
)
_SPELLINGS = {
    "τ": "tau",
    "σ": "sigma",
    "γ": "gamma",
    "λ": "lambda",
    "α": "alpha",
    "θ": "theta",
    "²": "^2",
    "…": "...",
}


def reworded(message: str) -> str:
    """`message` with the options of Python written as those of the command line.

    >>> reworded('Pass measurement_error=True, use process="bm", or choose with taxon=.')
    'Pass --measurement-error, use --process bm, or choose with --taxon.'
    """
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _OPTION.sub(
        lambda found: f"--{found[1].replace('_', '-')} {found[2] or found[3] or ''}".rstrip(),
        message,
    )


def tell(kind: str, message: str) -> None:
    """Write one line to standard error."""
    print(f"{kind}: {reworded(message)}", file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning once, without the file and the line of its source."""
    seen: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            tell("warning", str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", NetregWarning)
        warnings.showwarning = show
        yield


def spell_out_symbols() -> None:
    """Let a console that lacks τ show "tau", and other letters as escapes."""
    codecs.register_error("ete_netreg.spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="ete_netreg.spell")


def _spell(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    letters = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(letter, ascii(letter)[1:-1]) for letter in letters), error.end
