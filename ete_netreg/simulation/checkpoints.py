"""A folder in which a long study saves each finished part, so that it can resume."""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from ete_netreg.errors import NetregError, listing, warn
from ete_netreg.files import PathLike, read_text, replacing
from ete_netreg.spelling import worded

# The files of format 1 are alike, but their errors and coverage were from mean variances over θ.
_FORMAT = 2


class Checkpoints:
    """settings.json says what the study is. Each part is a CSV file, whole or absent."""

    def __init__(self, folder: PathLike, settings: dict[str, Any], dtypes: dict[str, type]) -> None:
        self._folder, self._dtypes = Path(folder).expanduser(), dtypes
        record, settings = self._folder / "settings.json", {"format": _FORMAT, **settings}
        self._is_tried, self._is_former = False, False
        if record.exists():
            self._require_same(record, json.loads(json.dumps(settings)))
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NetregError(
                f"Cannot make the study's folder {folder}: {error.strerror}. Choose a new "
                f"{_option()}."
            ) from None
        if any(self._folder.glob("part-*.csv")):
            raise NetregError(
                f"{folder} has parts of a study but no settings. Choose a new {_option()}."
            )
        with replacing(record) as scratch:
            scratch.write_text(json.dumps(settings, indent=1), encoding="utf-8")

    def load(self, part: int, num_rows: int) -> pd.DataFrame | None:
        """The part as it was saved, to the last digit; None if it is absent, or cut short."""
        table = self._read(part, num_rows)
        if table is None and not self._is_tried:
            # There is work to do, so learn now whether it can be saved.
            record = self._folder / "settings.json"
            with replacing(record) as scratch:
                scratch.write_bytes(record.read_bytes())
            self._is_tried = True
            if self._is_former:
                warn(
                    f"Version 0.1.0 began the study in {self._folder}. Its parts keep their own "
                    "slope_se and covered, and the new ones are from the mixture over θ. For one "
                    f"method throughout, choose a new {_option()}."
                )
        return table

    def _read(self, part: int, num_rows: int) -> pd.DataFrame | None:
        text = read_text(self._path(part)) if self._path(part).exists() else ""
        if not text.endswith("\n"):
            return None
        # Python's float() reads back exactly what was written, which pandas' parser may not.
        cells = pd.read_csv(io.StringIO(text), dtype=object, keep_default_na=False)
        return cells.astype(self._dtypes) if len(cells) == num_rows else None

    def save(self, part: int, table: pd.DataFrame) -> None:
        with replacing(self._path(part)) as scratch:
            table.to_csv(scratch, index=False, na_rep="nan")

    def _path(self, part: int) -> Path:
        return self._folder / f"part-{part:05}.csv"

    def _require_same(self, record: Path, settings: dict[str, Any]) -> None:
        try:
            saved = dict(json.loads(read_text(record)))
        except ValueError, TypeError:
            saved = {}
        if saved.get("format") == 1:
            self._is_former, saved["format"] = True, _FORMAT
        changed = [name for name in settings if saved.get(name) != settings[name]]
        if changed:
            raise NetregError(
                f"{self._folder} holds a study with other settings ({listing(changed)}). "
                f"Resume with those in its settings.json, or choose a new {_option()}."
            )


def _option() -> str:
    return worded("out=", "--checkpoints folder")
