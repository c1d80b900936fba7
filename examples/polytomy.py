"""A small part of the polytomy study of Jhwueng & Liu (2022), with its main figures."""

import argparse
from pathlib import Path

import ete_netreg as nr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=".", type=Path, help="where the figures go")
    parser.add_argument("--replicates", type=int, default=20, help="of each cell (default: 20)")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    table = nr.polytomy_study(sizes=[32], levels=[2, 4, 6, 8], replicates=options.replicates)

    print(f"{len(table):,} fits of y = 5 + 3x + e, with sigma2 = 1.2, on trees of 32 tips.")
    shown = ["slope_bias", "slope_mse", "sigma2_bias", "aic", "rsquared", "coverage"]
    for by in (["kind", "level"], ["tree"], ["process"]):
        summary = nr.polytomy_summary(table, by).set_index(by)
        print(f"\n{summary[shown].to_string(float_format='{:.3f}'.format)}")

    figures = {
        "polytomy.png": nr.plot_polytomy_study(table),
        "polytomy_coverage.png": nr.plot_polytomy_study(table, "coverage").figure,
    }
    for name, figure in figures.items():
        figure.savefig(options.folder / name, dpi=150)
    print(f"\nSaved {' and '.join(figures)} in {options.folder.resolve()}")


if __name__ == "__main__":
    main()
