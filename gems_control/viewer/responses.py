"""The page's button that tries the tuning. It runs `gems response` on the running robot."""

import subprocess
import sys
import tempfile
from pathlib import Path

from gems_control.bringup.processes import die_with_parent
from gems_control.nodes.client.client import Client
from gems_description.errors import GemsError, InputError

_STEP = 0.03  # m


def respond(client: Client, coordinate: str, axis: str) -> dict[str, str]:
    """Move a point along an axis and back, and give the ``figures`` and their ``plot`` as SVG.

    If the wait is cancelled, the command is killed, and what it has started comes to rest.
    """
    if axis not in ("x", "y", "z"):
        raise InputError(f"expected x, y or z, got {axis}")
    way = [str(_STEP * (axis == each)) for each in "xyz"]
    with tempfile.TemporaryDirectory(prefix="gems-") as folder:
        plot = Path(folder) / "response.svg"
        command = [sys.executable, "-m", "gems_control.cli.main", "response", "--live"]
        command += [f"--coordinate={coordinate}", "--by", *way, "-o", str(plot)]
        command += ["--namespace", client.node.get_namespace(), "--timeout", str(client.timeout)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdout=pipe, stderr=pipe, text=True, preexec_fn=die_with_parent()
        ) as process:
            try:
                while process.poll() is None:
                    client.turn(0.05)
            finally:
                process.kill()
            figures, errors = process.communicate()
        if process.returncode:
            raise GemsError(errors.strip().rpartition("\n")[2].removeprefix("gems: "))
        return {"figures": figures.splitlines()[0], "plot": plot.read_text()}
