"""A live change runs plugins only from the places that were named at start."""

from pathlib import Path

import pytest
import yaml
from support import sliders

from gems_control import InputError
from gems_control.runtime.tuning import Tuning

PLUGINS = [
    "home/beside.py",
    "home/below/deep.py",
    "lib/named.py",
    "lib/other.py",
    "away/foreign.py",
]


class Disk:
    """Mechanism files, and plugins that leave a mark when they run."""

    def __init__(self, root):
        self.root = root
        for name in PLUGINS:
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(f"open({str(root / name)!r} + '.ran', 'w').close()")
        (root / "home/link.py").symlink_to(root / "away/foreign.py")
        (root / "home/door").symlink_to(root / "away")

    def mechanism(self, name, *plugins):
        document = {"components": {"weight": {"type": "GravityCompensation"}}}
        (self.root / name).write_text(
            yaml.dump(document | ({"plugins": list(plugins)} if plugins else {}))
        )
        return str(self.root / name)

    def start(self, *plugins, more=()):
        path = self.mechanism("home/start.yaml", *plugins)
        return Tuning.from_file(sliders(1), path, *([more] if more else []))

    def ran(self):
        return {path.name.removesuffix(".py.ran") for path in self.root.rglob("*.ran")}


@pytest.fixture
def disk(tmp_path, monkeypatch):
    disk = Disk(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "away")
    monkeypatch.chdir(tmp_path / "home")
    return disk


def by_parameter(disk, tuning, plugins):
    tuning.propose_parameters({"mechanism": disk.mechanism("home/next.yaml", *plugins)}, Path)[1]()


def by_dump(disk, tuning, plugins):
    dump = {"mechanism": disk.mechanism("home/next.yaml", *plugins), "components.weight.mass": 1}
    tuning.propose_parameters(dump, Path)[1]()


def by_reload(disk, tuning, plugins):
    disk.mechanism("home/start.yaml", *plugins)
    tuning.reload()


def by_restart(disk, tuning, plugins):
    kept = disk.root / "tuning.yaml"
    kept.write_text(
        yaml.dump({"mechanism": disk.mechanism("home/next.yaml", *plugins), "changes": {}})
    )
    tuning.restore(kept)


@pytest.mark.parametrize("route", [by_parameter, by_dump, by_reload, by_restart])
def test_no_route_runs_a_plugin_from_elsewhere(disk, route):
    tuning = disk.start()
    running = tuning.mechanism
    absolute = str(disk.root / "away/foreign.py")
    for name in (
        absolute,
        "../away/foreign.py",
        "link.py",
        "door/foreign.py",
        "below/deep.py",
        "foreign",
    ):
        with pytest.raises(InputError, match="not in a place that was named at start"):
            route(disk, tuning, ["beside.py", name])
    assert not disk.ran()
    assert tuning.mechanism is running
    route(disk, tuning, ["beside.py"])
    assert disk.ran() == {"beside"}


def test_a_mechanism_that_was_loaded_live_opens_no_new_place(disk):
    tuning = disk.start()
    tuning.propose_file(disk.mechanism("away/next.yaml"))()
    disk.mechanism("away/next.yaml", "foreign.py")
    with pytest.raises(InputError, match="named at start"):
        tuning.reload()
    with pytest.raises(InputError, match="unknown parameter 'plugins'"):
        tuning.set({"plugins": ["foreign"]})
    assert not disk.ran()


def test_the_first_mechanisms_plugins_and_the_named_places_may_be_loaded(disk):
    tuning = disk.start("../lib/named.py", more=[str(disk.root / "home"), "colorsys"])
    by_reload(disk, tuning, ["../lib/named.py", "below/deep.py", "colorsys"])
    for name in ("../lib/other.py", "door/foreign.py"):
        with pytest.raises(InputError, match="named at start"):
            by_reload(disk, tuning, [name])
    assert disk.ran() == {"named", "deep"}
    with pytest.raises(InputError, match="no/where is no folder"):
        disk.start(more=["no/where"])
