import numpy as np
import pytest
import yaml
from support import ROOT

from gems_control import Controller, InputError, Robot
from gems_description.files.document import nest

CLEAN = """\
coordinates:
  hand: {type: FramePoint, frame: l_hand, goal: [0.3, 0.0, 0.2]}
  neck: {type: Joints, names: [neck_yaw], goal: 0.5235987755982988}
components:
  pull: {type: TanhSpring, coordinate: hand, stiffness: 1000.0, max_force: 40.0}
  look: {type: LinearSpring, coordinate: neck, stiffness: 10.0}
"""


def torque(robot, path):
    controller = Controller.from_file(robot, path)
    controller.step(robot.ready_pose, np.zeros(robot.nv), 0.001)
    moved = robot.ready_pose.copy()
    moved[-31:] += 0.05
    return controller.step(moved, np.ones(robot.nv), 0.001)


def test_a_file_as_people_type_it_gives_the_clean_files_torque(gems, write):
    typed = CLEAN.replace("1000.0", "1e3").replace("40.0", "40N").replace("10.0", "10 Nm/rad")
    typed = (
        typed.replace("0.5235987755982988", "30 degrees")
        .replace("TanhSpring", "tanh_spring")
        .replace("0.3, 0.0", "30 cm, 0")
    )
    typed = "\ufeffvmc:\r\n  ros__parameters:\r\n" + "".join(
        f"    {line}\r\n" for line in typed.splitlines()
    )
    assert torque(gems, write(typed)) == pytest.approx(
        torque(gems, write(CLEAN, "clean.yaml")), abs=1e-12
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TanhSpring", "TanSpring", "components.pull.type: .*did you mean 'TanhSpring'"),
        ("l_hand", "left_hand", "coordinates.hand.frame: .*did you mean 'l_hand'"),
        ("max_force", "maxforce", "components.pull: .*did you mean 'max_force'"),
        (
            "coordinate: hand",
            "coordinate: hnd",
            "components.pull.coordinate: .*did you mean 'hand'",
        ),
        ("neck_yaw", "neck_yow", "coordinates.neck.names: .*did you mean 'neck_yaw'"),
        (", max_force: 40.0", "", "components.pull: 'max_force' is missing"),
        ("1000.0", "-5", "components.pull.stiffness: must be 0 or more, got negative -5 N/m"),
        ("1000.0", ".nan", "components.pull.stiffness: .*not a finite number"),
        ("1000.0", "5 Nm/rad", "components.pull.stiffness: .*does not convert to N/m"),
        ("1000.0", "[1, 2]", "components.pull.stiffness: wrong length"),
        ("[0.3, 0.0, 0.2]", "0.3", "coordinates.hand.goal: expected a list of 3"),
        ("40.0", "40,5", "line 5: '40,5' looks like a decimal comma"),
        ("look:", "pull:", "line 6: duplicate key 'pull'"),
        ("  look:", "  my.look:", "components.my.look: a name is"),
        (
            "type: Joints, names: [neck_yaw]",
            "type: Norm, coordinate: neck",
            "circle of coordinates: neck -> neck",
        ),
        (
            "type: Joints, names: [neck_yaw]",
            "type: VirtualState",
            "coordinates.neck: a virtual state needs an Inertance",
        ),
        (
            "TanhSpring, coordinate: hand, stiffness: 1000.0, max_force: 40.0",
            "LinearSpring, coordinate: hand, stiffness: [[1, 2, 0], [2, 1, 0], [0, 0, 1]]",
            "negative eigenvalue",
        ),
        ("components:", "plugins: [nowhere.py]\ncomponents:", "plugins: .*nowhere.py"),
    ],
)
def test_a_mistake_is_named_with_file_and_key(gems, write, old, new, message):
    with pytest.raises(InputError, match=f"file.yaml: .*{message}"):
        Controller.from_file(gems, write(CLEAN.replace(old, new)))


@pytest.mark.parametrize(
    "path",
    [
        *sorted(ROOT.glob("config/mechanisms/*.yaml")),
        ROOT / "examples/cart.yaml",
        ROOT / "examples/custom/mechanism.yaml",
    ],
    ids=lambda p: p.stem,
)
def test_the_parameters_load_back_as_the_same_mechanism(gems, write, path):
    gems = Robot(gems.model, floating=path.stem == "walk")
    parameters = Controller.from_file(gems, path).parameters()
    dump = write(yaml.safe_dump({"/vmc": {"ros__parameters": nest(parameters)}}))
    assert Controller.from_file(gems, dump).parameters() == parameters
    assert torque(gems, dump) == pytest.approx(torque(gems, path), abs=1e-9)


def test_a_start_goal_is_taken_at_activation_and_again_after_a_reset(gems, write):
    controller = Controller.from_file(
        gems,
        write(CLEAN.replace("[0.3, 0.0, 0.2]", "start").replace("0.5235987755982988", "start")),
    )
    q, v = gems.ready_pose, np.zeros(31)
    assert not controller.step(q, v, 0.001).any()
    assert controller.step(q + 0.1, v, 0.001).any()
    controller.reset()
    assert not controller.step(q + 0.1, v, 0.001).any()


@pytest.mark.parametrize(
    ("q", "dt", "cause"),
    [
        (np.zeros(30), 0.001, "q must have shape"),
        ([0.0], 0.001, "q must have shape"),
        (np.full(31, np.inf), 0.001, r"q\[0\] is inf"),
        (np.zeros(31), 0, "dt must be"),
    ],
)
def test_no_torque_is_computed_from_a_bad_state(gems, write, q, dt, cause):
    with pytest.raises(InputError, match=cause):
        Controller.from_file(gems, write(CLEAN)).step(q, np.zeros(31), dt)
