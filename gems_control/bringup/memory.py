"""A node's memory: what only its start needed is given back, and the rest is locked."""

import ctypes
import mmap
import re
from pathlib import Path

_MCL_CURRENT = 1
_MCL_ONFAULT = 4
_START_UP_LIBRARIES = "libllvmlite|libassimp|libcoal|coal_pywrap|libeigenpy|pinocchio_pywrap"
_READ_ONLY_MAPPING = re.compile(
    rf"^(?P<start>\w+)-(?P<end>\w+) r-.p .*/(?:{_START_UP_LIBRARIES})[^/\n]*\n"
    r"(?:.*\n)*?Anonymous: +(?P<changed>\d+) kB",
    re.MULTILINE,
)


def return_free_memory() -> None:
    """Give back what starting up has freed, and the pages of libraries that mostly serve the start.

    Only pages that equal their file are dropped, so any that is needed again is read back.
    """
    libc = ctypes.CDLL(None)
    libc.malloc_trim(0)
    libc.madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    mappings = Path("/proc/self/smaps").read_text(errors="replace")
    for mapping in _READ_ONLY_MAPPING.finditer(mappings):
        if mapping["changed"] == "0":
            start = int(mapping["start"], 16)
            libc.madvise(start, int(mapping["end"], 16) - start, mmap.MADV_DONTNEED)


def lock_memory() -> bool:
    """Keep what this process has mapped from being paged out, and say whether that was permitted.

    Later mappings are left free, since past the user's limit they would fail.
    """
    return bool(ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_ONFAULT) == 0)
