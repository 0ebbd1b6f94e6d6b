"""Writing a command's output without losing what a user has made.

Each output ends with a seal: the command's name and a checksum of the rest. So a command knows its
own earlier output, and knows too whether somebody has edited it since.
"""

import hashlib
import os
import struct
import zlib
from pathlib import Path

from gems_description.errors import InputError

_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


def _sealed(contents: bytes, command: str) -> bytes:
    """The contents, with the seal as a comment of their format."""
    digest = hashlib.sha256(contents).hexdigest()[:16]
    seal = f"Written by {command}, which replaces it unless it is edited ({digest})".encode()
    if contents.endswith(_PNG_END):
        chunk = b"tEXtComment\0" + seal
        framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        return contents.removesuffix(_PNG_END) + framed + _PNG_END
    if contents.startswith(b"<"):
        return contents + b"<!-- " + seal + b" -->\n"
    return contents + (b"% " if contents.startswith(b"%PDF") else b"# ") + seal + b"\n"


def _is_sealed(data: bytes, command: str) -> bool:
    end = _PNG_END if data.endswith(_PNG_END) else b""
    form = end or data[:4]
    length = len(_sealed(form, command)) - len(form)
    return _sealed(data[: -length - len(end)] + end, command) == data


def check_output(path: Path, command: str, *, force: bool) -> None:
    """Raise `InputError` unless `command` may write to `path`. Call it before any long work."""
    if path.is_dir():
        raise InputError(f"{path}: that is a folder; choose another output")
    if force or not path.is_file():
        return
    data = path.read_bytes()
    if data and not _is_sealed(data, command):
        raise InputError(
            f"{path}: it exists, and is not as {command} wrote it; "
            "choose another output, or add --force to replace it"
        )


def write_output(path: Path, contents: str | bytes, command: str) -> None:
    """`write_whole`, with the seal of `command`."""
    write_whole(
        path, _sealed(contents.encode() if isinstance(contents, str) else contents, command)
    )


def write_whole(path: str | Path, contents: str | bytes) -> None:
    """Write a file so that a failure leaves the old one as it was."""
    path = Path(path)
    data = contents.encode() if isinstance(contents, str) else contents
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # A device or a pipe; a folder raises.
        return
    draft = path.resolve().with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        draft.replace(path.resolve())
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"{path}: {error.strerror}") from None
