"""The whole polytomy study on one core: its time, its memory, and the tables in the docs.

python benchmarks/full_study.py [folder to keep the study in]
"""

import sys
import tempfile
from pathlib import Path

from measuring import in_fresh_process, verdict  # isort: skip

import ete_netreg as nr


def main(folder: Path) -> bool:
    is_new = not (folder / "settings.json").exists()
    spent, gigabytes = in_fresh_process("", f"nr.polytomy_study(out={str(folder)!r})")
    table = nr.polytomy_study(out=folder)
    collapsed = table[table["kind"] != "resolved"]
    print(f"{len(collapsed):,} fits on collapsed trees, of {len(table):,}")
    print(f"{table['slope'].isna().sum()} failed")
    for rows, by in (
        (table, ["kind", "level"]),
        (table, ["kind", "process"]),
        (collapsed, ["tree"]),
        (collapsed, ["process"]),
    ):
        summary = nr.polytomy_summary(rows, by).set_index(by)
        summary["sigma2_median"] = rows.groupby(by)["sigma2"].median()
        print(f"\n{summary.to_string(float_format='{:.4g}'.format)}")
    if not is_new:
        print("\nThe study was resumed, so its time says nothing.")
        return True
    return verdict("minutes", spent / 60, 10, at_most=True) & verdict(
        "GB", gigabytes, 2, at_most=True
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)))
