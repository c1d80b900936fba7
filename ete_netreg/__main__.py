"""``python -m ete_netreg``."""

import sys

from ete_netreg.cli import main

if __name__ == "__main__":
    sys.exit(main())
