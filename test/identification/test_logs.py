"""Logs as people save them, through the real command."""

import re

import numpy as np
import pytest
from support import ROOT

from gems_control import InputError, Robot
from gems_control.bags import writer
from gems_control.bags.logs import read_samples
from gems_control.cli.main import main
from gems_control.serialization.cdr import JointStateWriter

HEADINGS = ["time", "j.position", "j.velocity", "j.effort"]


def rows_at(times):
    """A joint that a spring of 30 N m/rad, at rest at 0.1, and a damper of 2 N m s/rad act on."""
    q = 0.3 * np.sin(3 * times) + 0.1 * np.sin(7 * times)
    v = 0.9 * np.cos(3 * times) + 0.7 * np.cos(7 * times)
    return np.column_stack([times, q, v, 30 * (0.1 - q) - 2 * v])


ROWS = rows_at(np.arange(10_000) / 1000)


def table(rows=ROWS, headings=HEADINGS, delimiter=",", cell="{:.6f}"):
    lines = [headings, *([cell.format(x) for x in row] for row in rows)]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def samples_of(path):
    samples = read_samples(path, {"j": False})
    return np.hstack([samples.q, samples.v, samples.a, samples.tau])


def commas(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text)


SAME = {
    "semicolons and decimal commas": lambda: commas(table(delimiter=";")),
    "quoted decimal commas": lambda: commas(table(cell='"{:.6f}"')),
    "tabs in UTF-16": lambda: table(delimiter="\t").encode("utf-16"),
    "spaces": lambda: table(cell="{:12.6f}", delimiter=" "),
    "title, BOM and CRLF": lambda: (
        "\ufeffsep=,\r\nRun 3, time, and date\r\n\r\n" + table().replace("\n", "\r\n")
    ),
    "shuffled and extra columns": lambda: table(
        ROWS[:, [3, 1, 1, 0, 2]], ["tau_j", "note", "J Pos", "Time (s)", "/joint_states/j/velocity"]
    ),
    "units in headings": lambda: table(
        ROWS * [1e3, 180 / np.pi, 1, 1], ["time_ms", "j.position [deg]", *HEADINGS[2:]]
    ),
    "units in a row": lambda: table(ROWS * [1e3, 1, 1, 1]).replace("\n", "\nms,rad,rad/s,Nm\n", 1),
    "repeated timestamps": lambda: table(np.repeat(ROWS, 2, axis=0)),
    "epoch time": lambda: table(np.add(ROWS, [1.8e9, 0, 0, 0])),
    "a cut-off last line": lambda: table() + "10.000,0.1",
    "trailing delimiters and blank lines": lambda: table().replace("\n", ",\n\n"),
    "an empty cell": lambda: table().replace(f",{ROWS[77, 3]:.6f}\n", ",\n"),
    "no velocities": lambda: table(
        ROWS[:, [0, 1, 3]], ["t", "j.position", "j.effort"], cell="{:.9f}"
    ),
    "uneven timestamps": lambda: table(
        rows_at(ROWS[:, 0] + np.random.default_rng(0).uniform(0, 9e-4, 10_000) * (ROWS[:, 0] > 0))
    ),
}


@pytest.mark.parametrize("make", SAME.values(), ids=SAME)
def test_a_log_as_people_save_it_gives_the_clean_result(make, write):
    assert samples_of(write(make(), "log.csv")) == pytest.approx(
        samples_of(write(table(), "clean.csv")), abs=2e-3
    )


def test_smoothing_gives_the_true_acceleration_without_lag(write):
    samples = samples_of(write(table(), "log.csv"))
    times = 0.06 + 0.02 * np.arange(len(samples))
    assert samples[:, 2] == pytest.approx(
        -2.7 * np.sin(3 * times) - 4.9 * np.sin(7 * times), abs=0.05
    )


def test_nothing_is_made_up_across_a_gap(write):
    clean = samples_of(write(table(), "clean.csv"))
    gapped = samples_of(write(table(np.delete(ROWS, np.s_[4000:4500], axis=0)), "log.csv"))
    assert len(clean) - 35 < len(gapped) < len(clean) - 25
    assert abs(gapped[:, None] - clean).max(axis=2).min(axis=1).max() < 1e-9


def test_a_bag_with_another_publishers_states_in_it_gives_the_same(write, tmp_path):
    own, other = JointStateWriter(["j"]), JointStateWriter(["gripper"])
    with writer.new_bag(tmp_path / "bag", writer.STATES) as add:
        for step, (_, *state) in enumerate(ROWS, 1):
            own.position[0], own.velocity[0], own.effort[0] = state
            for message in (own, other):
                add(writer.STATES, step * 10**6, message.serialize(step * 10**6))
    assert samples_of(tmp_path / "bag") == pytest.approx(
        samples_of(write(table(), "log.csv")), abs=1e-4
    )


BAD = {
    "has 8 cells.*semicolons": lambda: commas(table()),
    "line 79, column 'j.effort': expected a number, got 'oops'": lambda: table().replace(
        f",{ROWS[77, 3]:.6f}\n", ",oops\n"
    ),
    "time runs backwards": lambda: table(np.vstack([ROWS, ROWS])),
    r"name their unit: 'time \[ms\]'": lambda: table(ROWS * [1e3, 1, 1, 1]),
    "velocity of j is 0.0175 times": lambda: table(ROWS * [1, 180 / np.pi, 1, 1]),
    "no position column for j": lambda: table(headings=["time", "a", "b", "c"]),
    "mean the same": lambda: table(headings=["time", "j.position", "q_j", "j.effort"]),
    "no efforts": lambda: table(ROWS * [1, 1, 1, 0]),
    "no heading": lambda: table().partition("\n")[2],
    "only 0.00 s": lambda: table(ROWS[:0]),
    "column 'j.effort .A.'": lambda: table(headings=[*HEADINGS[:3], "j.effort [A]"]),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_log_that_cannot_be_used_is_refused_with_its_cause(cause, write):
    with pytest.raises(InputError, match=f"log.csv: .*{cause}"):
        samples_of(write(BAD[cause](), "log.csv"))


def test_a_spring_and_damper_are_fitted_to_a_logged_joint(write, capsys):
    assert main(["identify", str(write(table(), "log.csv")), "--spring", "j"]) == 0
    found = dict(re.findall(r"  (.+): (\S+)", capsys.readouterr().out))
    assert [float(found[k]) for k in ("stiffness", "damping", "at rest at")] == pytest.approx(
        [30, 2, 0.1], rel=1e-3
    )


def test_a_csv_gives_a_file_and_no_earlier_one_is_overwritten(write, tmp_path, capsys):

    urdf, output = ROOT / "examples/slider.urdf", tmp_path / "out.yaml"
    robot, (times, q, v, _) = Robot.from_urdf(urdf), ROWS.T
    force = 1.2 * robot.mass_matrix([0])[0, 0] * np.gradient(v, times) + 0.5 * v
    log = table(
        np.column_stack([times, q, v, force]),
        [h.replace("j.", f"{robot.joint_names[0]}.") for h in HEADINGS],
    )
    command = ["identify", str(write(log, "log.csv")), "--urdf", str(urdf), "-o", str(output)]
    assert main(command) == 0
    found, text = robot.with_identification(output), output.read_text()
    assert found.mass_matrix([0]) == pytest.approx(1.2 * robot.mass_matrix([0]), rel=0.01)
    assert found.friction_torque([1.0]) == pytest.approx([0.5], abs=0.02)
    assert (main(command), output.read_text()) == (2, text)
    assert "--force" in capsys.readouterr().err
