"""A command replaces its own earlier output, and anything else only when it is forced to."""

import shutil
import xml.etree.ElementTree as ET

import matplotlib.image
import pytest
from support import ROOT

from gems_control import Robot
from gems_control.cli.main import main
from gems_control.reporting.outputs import check_output

ARM = ROOT / "test/cases/arm.urdf"
BLACK_BOX = ROOT / "test/release/ac49e55/black_box"
MINE = "joints: {speed: 10 %}  # measured\n"


def gems(*words):
    return main([str(word) for word in words])


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["urdf", "--urdf", ARM, "-o"], "safety.yaml"),
        (["param", "dump", "--timeout", 0.1, "-o"], "safety.yaml"),
        (["report", BLACK_BOX, "-o"], "photo.png"),
        (["demo", "--plot"], "photo.png"),
        (["identify", ROOT / "test/cases/reversed_effort.csv", "-o"], "safety.yaml"),
    ],
    ids=lambda given: given[0] if isinstance(given, list) else "",
)
def test_a_users_file_is_not_replaced(write, capsys, command, name):
    file = write(MINE, name)
    assert gems(*command, file) == 2
    assert (file.read_text(), "--force" in capsys.readouterr().err) == (MINE, True)


def test_a_description_is_replaced_until_it_is_edited_and_then_by_force(write):
    file = write("", "robot.urdf")  # As mktemp leaves it.
    assert gems("urdf", "-o", file) == 0
    assert gems("urdf", "--urdf", ARM, "-o", file) == 0
    assert Robot.from_urdf(file).nv == 4
    edited = file.read_text().replace('effort="40"', 'effort="30"')
    file.write_text(edited)
    assert (gems("urdf", "-o", file), file.read_text()) == (2, edited)
    assert gems("urdf", "-o", file, "--force") == 0
    assert Robot.from_urdf(file).nv == 31


@pytest.mark.parametrize(
    "command",
    [["urdf"], ["identify", ROOT / "test/cases/reversed_effort.csv"]],
    ids=["urdf", "identify"],
)
def test_not_even_force_replaces_an_input(tmp_path, capsys, command):
    file = tmp_path / "arm.urdf"
    shutil.copy(ARM, file)
    assert gems(*command, "--urdf", file, "-o", file, "--force") == 2
    assert "choose another output" in capsys.readouterr().err
    assert file.read_text() == ARM.read_text()


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_plot_stays_readable_and_belongs_to_the_command_that_wrote_it(tmp_path, suffix):
    plot = tmp_path / f"plot.{suffix}"
    assert gems("report", BLACK_BOX, "-o", plot) == 0
    check_output(plot, "gems report", force=False)
    assert gems("demo", "--plot", plot) == 2
    if suffix == "png":
        assert matplotlib.image.imread(plot).shape[1] == 990
    elif suffix == "svg":
        assert ET.parse(plot).getroot().tag.endswith("svg")
    else:
        assert b"%%EOF" in plot.read_bytes()[-200:]
