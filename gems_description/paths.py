"""Where the shipped files are, in a checkout or in an installation."""

from pathlib import Path

from gems_description.errors import GemsError


def shipped(relative: str) -> Path:
    """Return the path of a shipped file, such as ``config/body.yaml``."""
    here = Path(__file__).resolve()
    # pip and colcon both put data in <prefix>/share, some levels above the code.
    for root in (here.parents[1], *(prefix / "share/gems_control" for prefix in here.parents)):
        if (root / "package.xml").is_file() and (root / relative).exists():
            return root / relative
    raise GemsError(f"the shipped file {relative} is missing from this installation")
