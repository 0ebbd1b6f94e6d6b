"""Time and memory for inputs at each stated limit, and just past it."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gems_control.reporting.scorecard import Scorecard
from gems_control.vmc.limits import MAX_AXES, MAX_ENTRIES, MAX_NESTING, Total
from gems_control.vmc.tracking.trajectory import MAX_POINTS, MAX_POSITIONS
from gems_description.files.yaml_reader import MAX_BYTES, MAX_VALUES
from gems_description.meshes import MAX_MESH_BYTES, MAX_TOTAL_BYTES
from gems_description.urdf_reader import MAX_LINKS, MAX_MOVING_JOINTS, parse_urdf
from gems_description.xacro_reader import MAX_URDF_BYTES

_CAP = 2 * 1024**3  # bytes of address space
_LOADED_WITHIN = 30.0  # s
_REFUSED_WITHIN = 2.0  # s
_FIRST_RELOADS = 3
_RELOADS = 33
_MOST_GAINED = 5.0  # MB
_USUAL = 20  # components
_WIDTH = 64  # axes of the widest virtual state or reference
_WIDE = f"{{type: Reference, value: {[0] * _WIDTH}}}"
_WEIGHT = "{type: GravityCompensation}"
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


class _Cost(NamedTuple):
    code: int
    seconds: float  # of CPU, start-up included
    megabytes: float
    words: str


def _mechanism(coordinates: list[str], components: list[str]) -> str:
    """Coordinates are named c0, c1 and so on."""
    return "".join(
        f"{section}:\n" + "".join(f"  {letter}{i}: {entry}\n" for i, entry in enumerate(entries))
        for section, letter, entries in (
            ("coordinates", "c", coordinates),
            ("components", "k", components),
        )
    )


def _spring(coordinate: int) -> str:
    return f"{{type: LinearSpring, coordinate: c{coordinate}, stiffness: 0.001}}"


def _inertance(coordinate: int) -> str:
    return f"{{type: Inertance, coordinate: c{coordinate}, inertance: 1}}"


def _points(count: int) -> str:
    points = [f"{{type: FramePoint, frame: l_hand, offset: [0, 0, {i}e-4]}}" for i in range(count)]
    return _mechanism(points, [_spring(i) for i in range(count)])


def _chain(length: int) -> str:
    doubled = [f"{{type: Sum, coordinates: [c{i}, c{i}]}}" for i in range(length - 1)]
    return _mechanism([_WIDE, *doubled], [_spring(length - 1)])


def _stacked(count: int) -> str:
    stack = f"{{type: Stack, coordinates: [{', '.join(['c0'] * count)}]}}"
    return _mechanism(["{type: Joints, names: l_elbow}", stack], [_spring(1)] * 32)


def _virtual(count: int) -> str:
    """As many components as may be, beside the virtual states."""
    states = [f"{{type: VirtualState, size: {_WIDTH}}}"] * count
    inertances = [_inertance(i) for i in range(count)]
    springs = [_spring(count)] * (MAX_ENTRIES - count)
    return _mechanism([*states, "{type: FramePoint, frame: l_hand}"], inertances + springs)


def _values(count: int) -> str:
    """Aliases of one matrix, at about a thousand values each."""
    spring = f"&s {{type: LinearSpring, coordinate: c0, stiffness: {[0] * 31**2}}}"
    return _mechanism(["{type: Joints}"], [spring, *["*s"] * (count - 1)])


def _bytes(size: int) -> str:
    text = _points(MAX_ENTRIES)
    return text + "#" * (size - len(text))


def _urdf(moving: int, links: int = 0, size: int = 0) -> str:
    """One chain of `moving` joints, with fixed links on its root up to `links`, padded to `size`."""
    text = '<robot name="r"><link name="l0"/>'
    for i in range(1, max(moving + 1, links)):
        kind, parent = ("revolute", i - 1) if i <= moving else ("fixed", 0)
        text += (
            f'<link name="l{i}"><inertial><mass value="1"/><inertia ixx="1" ixy="0" ixz="0" iyy="1" '
            f'iyz="0" izz="1"/></inertial></link><joint name="j{i}" type="{kind}">'
            f'<parent link="l{parent}"/><child link="l{i}"/><origin xyz="0 0 0.1"/>'
            '<limit lower="-1" upper="1" effort="10" velocity="1"/></joint>'
        )
    padding = size - len(text) - len("</robot>")
    note = '<gazebo reference="l0"><mu1>1</mu1></gazebo>'
    return text + (note * (padding // len(note))).ljust(padding) + "</robot>"


# What is limited, the file for a count, and the count that reaches the limit.
_CASES: list[tuple[str, Callable[[int], str], int]] = [
    ("bytes of YAML", _bytes, MAX_BYTES),
    ("values of YAML", _values, MAX_VALUES // (31**2 + 4)),
    ("coordinates and components", _points, MAX_ENTRIES),
    ("coordinates in a chain", _chain, MAX_NESTING),
    ("axes of one coordinate", _stacked, MAX_AXES),
    (
        Total.COORDINATE_AXES.counted,
        lambda count: _mechanism([_WIDE] * count, [_WEIGHT]),
        Total.COORDINATE_AXES.limit // _WIDTH,
    ),
    (
        Total.INPUT_AXES.counted,
        lambda count: _mechanism([_WIDE, *["{type: Norm, coordinate: c0}"] * count], [_WEIGHT]),
        Total.INPUT_AXES.limit // _WIDTH,
    ),
    (
        Total.COMPONENT_AXES.counted,
        lambda count: _mechanism([_WIDE], [_spring(0)] * count),
        Total.COMPONENT_AXES.limit // _WIDTH,
    ),
    (
        Total.INERTANCE_AXES.counted,
        lambda count: _mechanism(
            [f"{{type: VirtualState, size: {_WIDTH}}}"], [_inertance(0)] * count
        ),
        Total.INERTANCE_AXES.limit // _WIDTH,
    ),
    (Total.VIRTUAL_AXES.counted, _virtual, Total.VIRTUAL_AXES.limit // _WIDTH),
    (
        Total.TRAJECTORIES.counted,
        lambda count: _mechanism(["{type: TrajectoryError}"] * count, [_WEIGHT]),
        Total.TRAJECTORIES.limit,
    ),
    ("moving joints", _urdf, MAX_MOVING_JOINTS),
    ("links", lambda count: _urdf(7, links=count), MAX_LINKS),
    ("bytes of URDF", lambda count: _urdf(7, size=count), MAX_URDF_BYTES),
]


def _cost(*arguments: str) -> _Cost:
    """Run Python, under the cap."""
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        resource.prlimit(process.pid, resource.RLIMIT_AS, (_CAP, _CAP))
        assert process.stderr
        words = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return _Cost(process.returncode, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, words)


def _check(text: str) -> _Cost:
    """Run ``gems check`` on a mechanism or a URDF."""
    with tempfile.NamedTemporaryFile("w", prefix="gems-") as file:
        file.write(text)
        file.flush()
        given = ["weightless", "--urdf", file.name] if text.startswith("<") else [file.name]
        return _cost("-m", "gems_control.cli.main", "check", *given)


def _script(*lines: str) -> _Cost:
    """Run some lines. An `InputError` gives exit code 2, as in the command."""
    return _cost(
        "-c",
        "from gems_description.errors import InputError\n"
        f"try: {'; '.join(lines)}\nexcept InputError: raise SystemExit(2)",
    )


def _trajectory(points: int) -> _Cost:
    joints = MAX_POSITIONS // MAX_POINTS
    return _script(
        "import numpy as np",
        "from gems_control.vmc import JointTrajectory",
        f"times = 0.01 * np.arange({points})",
        f"positions = np.outer(np.sin(times), np.ones({joints}))",
        f"JointTrajectory(list(map(str, range({joints}))), times, positions).extremes()",
    )


def _meshes(triangles: int, uses: int = 1) -> _Cost:
    """A strip of triangles in binary STL, read `uses` times."""
    with tempfile.NamedTemporaryFile(prefix="gems-", suffix=".stl") as file:
        file.write(bytes(80) + triangles.to_bytes(4, "little"))
        # In parts, since a child's peak memory counts from its parent's.
        for part in np.array_split(np.arange(triangles), 100):
            turns = 1e-3 * (part[:, None] + np.arange(3))
            facets = np.zeros(len(part), _STL_FACET)
            facets["corners"] = np.stack([np.cos(turns), np.sin(turns), 1e-3 * turns], axis=-1)
            file.write(facets.tobytes())
        file.flush()
        return _script(
            "from xml.etree.ElementTree import Element",
            "from gems_description.meshes import MeshReader",
            f"meshes = [Element('mesh', filename={file.name!r})] * {uses}",
            "reader = MeshReader()",
            "reader.check_sizes(meshes)",
            "list(map(reader.read, meshes))",
        )


def _costs() -> Iterator[tuple[str, _Cost, _Cost]]:
    """What is limited, the cost at the limit, and the cost just past it."""
    for what, make, count in _CASES:
        yield what, _check(make(count)), _check(make(count + 1))
    yield "points of a trajectory", _trajectory(MAX_POINTS), _trajectory(MAX_POINTS + 1)
    triangles = (MAX_MESH_BYTES - 84) // _STL_FACET.itemsize
    yield "bytes of a mesh", _meshes(triangles), _meshes(triangles + 1)
    uses = MAX_TOTAL_BYTES // MAX_MESH_BYTES
    yield "bytes of all meshes", _meshes(triangles, uses), _meshes(triangles, uses + 1)


def _growth_over_reloads() -> float:
    """What the vmc node gains [MB] while it reloads, once its first reloads have filled its pools."""
    from gems_control.bench.loop import resident_megabytes
    from gems_control.bringup import Setup
    from gems_control.nodes.client.client import JointLog
    from gems_control.nodes.client.session import FIRST_START, private_session

    with private_session(Setup(mechanism="whole_body", lockstep=True)) as (system, client):
        client.wait_for_gate("running", "limited", timeout=FIRST_START)
        log = JointLog(client, [parse_urdf(client.description()).actuated[0].name])
        sizes = []
        for _ in range(_FIRST_RELOADS + _RELOADS):
            client.trigger("vmc/reload")
            log.run(0.3)  # The blend.
            sizes.append(resident_megabytes(system, "vmc"))
    return sizes[-1] - sizes[_FIRST_RELOADS - 1]


def _shown(cost: _Cost) -> str:
    return f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"


def run() -> bool:
    """Measure each limit, and say whether all held."""
    card = Scorecard()
    print("CPU time and peak memory of the whole command, under a cap of 2 GB", flush=True)
    _check(_points(1))  # Fills the cache of kernels.
    usual = _check(_points(_USUAL))
    tenfold = _check(_points(10 * _USUAL))
    card.note(f"{_USUAL} components", _shown(usual))
    growth = max(tenfold.seconds / usual.seconds, tenfold.megabytes / usual.megabytes)
    card.check("ten times as many", _shown(tenfold), "ten times at most", growth <= 10)
    for what, at_limit, past in _costs():
        loaded = at_limit.code == 0 and at_limit.seconds < _LOADED_WITHIN
        card.check(what, _shown(at_limit), f"loads within {_LOADED_WITHIN:g} s", loaded)
        refused = past.code == 2 and past.seconds < _REFUSED_WITHIN
        card.check("  past that", _shown(past), f"refused within {_REFUSED_WITHIN:g} s", refused)
        if not (loaded and refused):
            print(at_limit.words, past.words, sep="", end="", flush=True)
    gained = _growth_over_reloads()
    target = f"{_MOST_GAINED:g} MB at most"
    card.check(f"{_RELOADS} reloads add to vmc", f"{gained:.1f} MB", target, gained <= _MOST_GAINED)
    return card.passed
