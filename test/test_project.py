"""The manual against the code, and the code against its architecture."""

import ast
import graphlib
import re
import runpy
import xml.etree.ElementTree as ET

import pytest
import yaml
from support import ROOT

from gems_control import Controller
from gems_control.cli.main import main, parser
from gems_control.simulation.scene import load_scene
from gems_control.vmc.stability import Stability

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
SOURCES = sorted(
    path
    for package in ("gems_control", "gems_description")
    for path in (ROOT / package).rglob("*.py")
)
LAYERS = [
    {"actuation", "reporting", "serialization"},
    {"kernels"},
    {"dynamics", "sensing"},
    {"geometry", "vmc"},
    {"__init__.py"},
    {"estimation"},
    {"legs"},
    {"hold"},
    {"safety"},
    {"commissioning"},
    {"runtime"},
    {"identification", "starter"},
    {"bringup"},
    {"simulation", "bags"},
    {"nodes"},
    {"viewer", "scripting"},
    {"procedures", "learning", "tuner"},
    {"demos", "bench"},
    {"cli", "warm_up.py"},
]
ROS = re.compile(r"rclpy|launch|launch_ros|\w+_(msgs|srvs|interfaces)")


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way_and_only_nodes_and_their_clients_know_ros():
    level = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in SOURCES:
        package, part = path.relative_to(ROOT).parts[:2]
        for top, *rest in imports(path):
            assert not (package == "gems_description" and top == "gems_control"), path
            if top == "gems_control" and (part, rest[0]) != ("__init__.py", "scripting"):
                assert level.get(rest[0], level["__init__.py"]) <= level[part], path
            if ROS.fullmatch(top):
                assert part == "publisher.py" or level[part] >= level["nodes"], path


def test_no_modules_import_each_other_in_a_circle():
    names = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in SOURCES}
    names = {name.removesuffix(".__init__"): path for name, path in names.items()}

    def module(parts):
        return next((n for n in (".".join(parts), ".".join(parts[:-1])) if n in names), None)

    needs = {name: set(map(module, imports(path))) - {None} for name, path in names.items()}
    needs["gems_control"].discard("gems_control.scripting")  # Imported when it is first used.
    graphlib.TopologicalSorter(needs).prepare()


def test_the_gates_core_imports_only_itself_and_the_compiler():
    allowed = ("gems_control.safety.core", "gems_control.kernels", "gems_description.model")
    for path in ROOT.glob("gems_control/safety/core/*.py"):
        own = [".".join(parts) for parts in imports(path) if parts[0].startswith("gems_")]
        assert [name for name in own if not name.startswith(allowed)] == [], path


def test_every_module_lies_in_a_layer():
    parts = {path.relative_to(ROOT).parts[1] for path in (ROOT / "gems_control").rglob("*.py")}
    assert parts == set().union(*LAYERS)


def test_only_one_module_reaches_into_rclpy():
    private = re.compile(r"rclpy_implementation|\.handle\.|\._parameter_overrides")
    assert [path.name for path in SOURCES if private.search(path.read_text())] == ["endpoints.py"]


def test_no_control_code_names_a_joint_of_gems(gems):
    names = {re.sub("^[lr]_", "", name) for name in gems.joint_names}
    for path in SOURCES:
        if path.relative_to(ROOT).parts[1] in (
            "dynamics",
            "vmc",
            "estimation",
            "hold",
            "safety",
            "sensing",
            "legs",
            "runtime",
            "identification",
            "nodes",
            "simulation",
            "viewer",
        ):
            assert not names & set(re.findall(r"(?:[lr]_)?([a-z_]+)", path.read_text())), path


def test_package_xml_lists_every_ros_package_that_is_imported():
    listed = {element.text for element in ET.parse(ROOT / "package.xml").iter("exec_depend")}
    assert {top for path in SOURCES for top, *_ in imports(path) if ROS.fullmatch(top)} <= listed


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/update_reference.py"))
    for page in script["PAGES"]:
        assert script["updated"](page) == page.read_text(), "run python docs/update_reference.py"


def test_each_guarantee_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    tests = "".join(path.read_text() for path in ROOT.glob("test/**/*.py"))
    assert named - set(re.findall(r"def (test_\w+)", tests)) == set()
    assert len(named) > 10


def test_the_reference_names_every_topic():
    names = re.findall(
        r'^[A-Z_]+ = "(.*)"', (ROOT / "gems_control/nodes/topics.py").read_text(), re.MULTILINE
    )
    assert [
        name for name in names if f"`{name}" not in (ROOT / "docs/reference.md").read_text()
    ] == []
    assert len(names) > 10


def test_the_manuals_python_runs(urdf, tmp_path, monkeypatch):
    (tmp_path / "gems.urdf").write_text(urdf)
    (tmp_path / "config").symlink_to(ROOT / "config")
    monkeypatch.chdir(tmp_path)
    results = []
    for code in (code for page in PAGES for code in blocks(page, "python")):
        exec(code, names := {})
        results += [names["tau"].any()] if "tau" in names else []
    assert results == [True] * 4


def test_the_manuals_files_load(gems, write):
    (first, corrections), options = (
        blocks(ROOT / "docs/mechanisms.md", "yaml"),
        blocks(ROOT / "docs/tuning.md", "yaml"),
    )
    mechanism = Controller.from_file(gems, write(first + "".join(options))).mechanism
    Stability(mechanism).check()
    assert mechanism.option("tank.capacity") == 20
    tool = {"type": "FramePoint", "frame": "l_hand", "goal": "start"}
    coordinates = {"posture": {"type": "Joints", "goal": "start"}, "tool": tool}
    Controller.from_dict(
        gems, {"coordinates": coordinates, "components": yaml.safe_load(corrections)}
    )
    (identified,) = blocks(ROOT / "docs/identification.md", "yaml")
    assert gems.with_identification(write(identified)).model.links["l_hand"].mass == 0.61
    assert len(load_scene(write(*blocks(ROOT / "docs/reference.md", "yaml"))).obstacles) == 5


def test_the_manuals_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.parametrize("name", parser()._subparsers._group_actions[0].choices)
def test_a_mistaken_flag_gets_one_line(name, capsys):
    with pytest.raises(SystemExit) as ended:
        main([name, "--no-such-flag"])
    assert (ended.value.code, len(capsys.readouterr().err.splitlines())) == (2, 1)
