"""Reading a user's file, and writing one whole or not at all."""

import gzip
import io
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ete_netreg.errors import FormatError, LimitError, NetregError

type PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 10**9


def read_bytes(path: PathLike) -> bytes:
    """A file's content, unpacked if its name ends in .gz, within the size limit."""
    file, content = Path(path), io.BytesIO()
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(file.expanduser(), "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            # In pieces, since neither a packed file nor a pipe tells its size beforehand.
            while size <= MAX_FILE_BYTES and (piece := stream.read(2**20)):
                content.write(piece)
                size = content.tell()
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise FormatError(f"Cannot open {str(path)[:200]!r}: {_reason(error)}.") from None
    if size > MAX_FILE_BYTES:
        raise LimitError(f"{file} holds more than 1 GB, the limit for a file once unpacked.")
    return content.getvalue()


def read_text(path: PathLike, encoding: str = "utf-8", cure: str = "") -> str:
    """A file's text, with or without a byte-order mark, with any line ends.

    `cure` tells how to give another encoding, where the caller has a way.
    """
    content = io.BytesIO(read_bytes(path))
    refusal = FormatError(
        f"{path} is not {str(encoding).upper()} text. Save it again as UTF-8; "
        f'in Excel that is "CSV UTF-8". {cure}'.rstrip()
    )
    try:
        text = io.TextIOWrapper(content, encoding).read()
    except UnicodeError:
        raise refusal from None
    except LookupError:
        raise FormatError(f"There is no text encoding {encoding!r}. {cure}".rstrip()) from None
    if "\0" in text:  # UTF-16 can pass for UTF-8, or for any encoding of single bytes.
        raise refusal
    return text.removeprefix("\ufeff")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success.

    A pipe or a device is never replaced: the finished content is written into it.
    """
    given = Path(path).expanduser()
    try:
        is_stream = given.exists() and not given.is_file()
        target = given if is_stream else given.resolve()
        with TemporaryDirectory(prefix=".", dir=None if is_stream else target.parent) as folder:
            scratch = Path(folder) / f"unfinished{given.suffix}"
            yield scratch
            if is_stream:
                target.write_bytes(scratch.read_bytes())
                return
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise NetregError(f"Cannot write {str(path)!r}: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
