"""Text files as editors and spreadsheets save them: UTF-8, UTF-16 or Windows-1252."""

import io
from pathlib import Path
from typing import TextIO

from bs4.dammit import UnicodeDammit

from gems_description.errors import InputError

# In this order, unless a byte-order mark tells. The last one decodes any byte, such as those of a
# comment in another code page, and has the signs of units in the same places as Windows-1252.
_ENCODINGS = ["utf-8", "windows-1252", "windows-1256"]
_SAMPLE_BYTES = 64 * 1024
_NOT_ASCII = bytes(range(128, 256))


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a file of at most `max_bytes`. Raises `InputError` if it cannot be read."""
    with _open(path) as stream:
        raw = stream.read(max_bytes + 1)
    if len(raw) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 1024} KiB")
    return _decoded(raw).unicode_markup or ""


def open_text(path: Path) -> TextIO:
    """Open a file that may be too large to hold in memory. A byte-order mark stays in the text."""
    stream = _open(path)
    sample = stream.read(_SAMPLE_BYTES).rstrip(_NOT_ASCII)  # It must end on a whole character.
    stream.seek(0)
    return io.TextIOWrapper(stream, _decoded(sample).original_encoding, errors="replace")


def _decoded(raw: bytes) -> UnicodeDammit:
    # Of no bytes at all, it would warn that some could not be decoded.
    return UnicodeDammit(raw or b"\n", user_encodings=_ENCODINGS)


def _open(path: Path) -> io.BufferedReader:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
