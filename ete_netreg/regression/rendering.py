"""A summary as text, HTML, CSV or LaTeX, in all of which users' names stay text."""

import csv
import html
import io
import re
from collections.abc import Iterable
from typing import TypeAlias

from statsmodels.iolib import summary, summary2

from ete_netreg.formats.tables_writing import as_text_cell

#: A table's title, if it has one, and its rows.
_Table: TypeAlias = tuple[str | None, list[list[str]]]

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"τ": r"$\tau$", "σ": r"$\sigma$", "γ": r"$\gamma$", "²": "$^2$"}
)


class Summary(summary.Summary):
    """statsmodels' summary."""

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        first, *others = (table.as_text() for table in self.tables)
        # The heading's last rule would double the coefficients' first.
        return "\n".join([first.rpartition("\n")[0], "\n\n".join([*others, self.extra_txt])])

    def as_html(self) -> str:
        return _html(self._plain_tables(), self._notes())

    def as_csv(self) -> str:
        rows = [row for title, body in self._plain_tables() for row in ([title or ""], *body)]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [cell if re.fullmatch(r"-[\d.e+-]*", cell) else as_text_cell(cell) for cell in row]
            for row in rows + [[note] for note in self._notes()]
        )
        return text.getvalue()

    def as_latex(self) -> str:
        return _latex(self._plain_tables(), self._notes())

    def _plain_tables(self) -> list[_Table]:
        return [
            (table.title, [_texts(cell.data for cell in row) for row in table])
            for table in self.tables
        ]

    def _notes(self) -> list[str]:
        """One line each, without the breaks made for a terminal."""
        return re.sub(r"\n +", " ", self.extra_txt).splitlines()


class SecondSummary(summary2.Summary):
    """statsmodels' second layout, whose tables are DataFrames."""

    def __repr__(self) -> str:
        return self.as_text()

    def as_html(self) -> str:
        return _html(self._plain_tables(), self.extra_txt)

    def as_latex(self, label: str = "") -> str:
        text = _latex(self._plain_tables(), self.extra_txt)
        return f"\\label{{{label}}}\n{text}" if label else text

    def _plain_tables(self) -> list[_Table]:
        tables: list[_Table] = []
        for frame, setting in zip(self.tables, self.settings, strict=True):
            cells = frame.map(lambda cell, style=setting["float_format"]: _styled(cell, style))
            rows = [_texts(row) for row in cells.itertuples(index=setting["index"])]
            if setting["header"]:
                rows.insert(0, [""] * setting["index"] + _texts(frame.columns))
            tables.append((None if tables else self.title, rows))
        return tables


def _styled(cell: object, style: str) -> object:
    return style % cell if isinstance(cell, float) else cell


def _texts(cells: Iterable[object]) -> list[str]:
    return [str(cell).strip() for cell in cells]


def _html(tables: list[_Table], notes: list[str]) -> str:
    lines = []
    for title, rows in tables:
        lines.append('<table class="simpletable">')
        if title:
            lines.append(f"<caption>{html.escape(title)}</caption>")
        for row in rows:
            lines.append(f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>")
        lines.append("</table>")
    lines.append(f"<p>{'<br/>'.join(map(html.escape, notes))}</p>")
    # Notebooks would set what stands between two dollar signs as mathematics.
    return "\n".join(lines).replace("$", "<span>$</span>")


def _latex(tables: list[_Table], notes: list[str]) -> str:
    lines = []
    for title, rows in tables:
        lines.append(r"\begin{center}")
        if title:
            lines.append(f"{title.translate(_LATEX)}\n")
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\toprule"]
        # The braces keep a leading [ or * from being read as part of the command before it.
        lines += [
            " & ".join(f"{{{cell.translate(_LATEX)}}}" for cell in row) + r" \\" for row in rows
        ]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{center}"]
    return "\n\n".join(["\n".join(lines), *(note.translate(_LATEX) for note in notes)])
