"""The process of ``ete-netreg`` and of ``python -m ete_netreg``."""

import gc
import sys

from ete_netreg.cli import main


def run() -> None:
    status = main()
    gc.freeze()  # A last search of the libraries' objects for garbage would add a fifth to a fit.
    sys.exit(status)


if __name__ == "__main__":
    run()
