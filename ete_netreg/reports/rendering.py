"""A summary as text, HTML, CSV or LaTeX, in all of which users' names stay text."""

import copy
import csv
import html
import io
import re
from collections.abc import Iterable
from typing import Any

from statsmodels.iolib import summary, summary2
from statsmodels.iolib.table import SimpleTable

from ete_netreg.formats.tables.writing import as_text_cell
from ete_netreg.reports.printing import without_mathematics

#: A table's title, if it has one, and its rows.
type _Table = tuple[str | None, list[list[str]]]

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"τ": r"$\tau$", "σ": r"$\sigma$", "γ": r"$\gamma$", "²": "$^2$"}
)


class Table(SimpleTable):
    """One table of a summary."""

    def as_html(self, **fmt_dict: Any) -> str:
        escaped = copy.deepcopy(self)
        escaped.title = html.escape(self.title or "")
        for cell in (cell for row in escaped for cell in row if isinstance(cell.data, str)):
            cell.data = html.escape(cell.data)
        return without_mathematics(SimpleTable.as_html(escaped, **fmt_dict))

    def as_csv(self) -> str:
        return _csv([self.plain()], [])

    def as_latex_tabular(self, center: bool = True) -> str:
        return _latex([self.plain()], []) if center else "\n".join(_tabular(self.plain()[1]))

    def plain(self) -> _Table:
        return self.title, [_texts(row) for row in self.data]


class Summary(summary.Summary):
    """statsmodels' summary."""

    @property
    def tables(self) -> list[Table]:
        tables = self.__dict__["tables"]
        for table in tables:  # statsmodels makes them, and takes no class to make them of.
            table.__class__ = Table
        return tables

    @tables.setter
    def tables(self, tables: list[SimpleTable]) -> None:
        self.__dict__["tables"] = tables

    @classmethod
    def of_text(cls, text: str) -> Summary:
        """A summary that was kept as text, and has no tables."""
        kept = cls()
        kept.extra_txt = text
        return kept

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        if not self.tables:
            return self.extra_txt
        first, *others = (table.as_text() for table in self.tables)
        # The heading's last rule would double the coefficients' first.
        return "\n".join([first.rpartition("\n")[0], "\n\n".join([*others, self.extra_txt])])

    def as_html(self) -> str:
        return _html(self._plain_tables(), self._notes())

    def as_csv(self) -> str:
        return _csv(self._plain_tables(), self._notes())

    def as_latex(self) -> str:
        return _latex(self._plain_tables(), self._notes())

    def _plain_tables(self) -> list[_Table]:
        return [table.plain() for table in self.tables]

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
    return without_mathematics("\n".join(lines))


def _csv(tables: list[_Table], notes: list[str]) -> str:
    rows = [row for title, body in tables for row in ([title or ""], *body)]
    if len(tables) == 1 and not tables[0][0]:  # No blank line is needed to part the tables.
        del rows[0]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [cell if re.fullmatch(r"-[\d.e+-]*", cell) else as_text_cell(cell) for cell in row]
        for row in rows + [[note] for note in notes]
    )
    return text.getvalue()


def _latex(tables: list[_Table], notes: list[str]) -> str:
    lines = []
    for title, rows in tables:
        heading = [f"{title.translate(_LATEX)}\n"] if title else []
        lines += [r"\begin{center}", *heading, *_tabular(rows), r"\end{center}"]
    return "\n\n".join(["\n".join(lines), *(note.translate(_LATEX) for note in notes)])


def _tabular(rows: list[list[str]]) -> list[str]:
    # The braces keep a leading [ or * from being read as part of the command before it.
    body = [" & ".join(f"{{{cell.translate(_LATEX)}}}" for cell in row) + r" \\" for row in rows]
    start = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return [start, r"\toprule", *body, r"\bottomrule", r"\end{tabular}"]
