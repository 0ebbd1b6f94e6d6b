"""Grippers, surfaces, actions, episodes and recordings, on the files that `gems init` gives a Panda."""

import functools
import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import yaml
from gymnasium.utils.env_checker import check_env
from rosbags.highlevel import AnyReader
from support import ROOT, public_urdf

from gems_control import InputError, Robot, simulate
from gems_control.bench.subjects import drive
from gems_control.cli.main import main
from gems_control.learning import Actor, make_env
from gems_control.runtime.grippers import Grip
from gems_control.scripting import BlockedError, RefusedError, StoppedError
from gems_control.simulation.scene import Obstacle, Scene, load_scene

CUBES = ROOT / "examples/learning/cube.yaml"
TABLE = Obstacle("table", (0.4, 0, 0.38), (0.5, 0.5, 0.04))
BAR = Obstacle("bar", (0.307, 0, 0.475), (0.1, 0.03, 0.02), friction=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panda")
    assert main(["init", str(public_urdf("panda.urdf")), "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def edited(folder, tmp_path):
    """A file of that folder with more sections, or more keys for its gripper."""

    def edit(name, hand=None, **sections):
        contents = yaml.safe_load((folder / name).read_text()) | sections
        if hand:
            contents["grippers"]["hand"] |= hand
        (tmp_path / name).write_text(yaml.safe_dump(contents))
        return tmp_path / name

    return edit


@pytest.fixture
def panda(folder):
    files = {key: folder / f"{key}.yaml" for key in ("robot", "mechanism", "safety")}
    return functools.partial(simulate, **files)


def test_init_finds_the_franka_hand(folder):
    (hand,) = Robot.from_robot_file(folder / "robot.yaml").model.grippers
    assert (hand.joints, hand.open, hand.closed) == (("panda_finger_joint1",), (0.04,), (0.0,))
    assert (hand.width, hand.action) == (0.08, "franka_gripper/gripper_action")


def test_a_gripper_goes_to_a_width_and_knows_that_it_holds_nothing(panda):
    robot = panda()
    assert not robot.move_gripper(0.03)
    assert robot.truth.joints()["panda_finger_joint2"] == pytest.approx(0.015, abs=0.001)
    assert not robot.grasp(force=20)
    with pytest.raises(RefusedError, match="up to 70 N, not 100 N"):
        robot.grasp(force=100)
    with pytest.raises(RefusedError, match="unknown gripper 'hnad'; did you mean 'hand'"):
        robot.open_gripper("hnad")


def test_a_grip_has_its_force_and_keeps_it_through_a_stop(panda):
    robot = panda(scene=Scene((BAR,)))
    assert robot.grasp(force=20)
    robot.stop()
    robot.sleep(1)
    plant = robot.backend._loop.simulation.plant
    squeeze = plant.data.efc_force[plant.data.contact.efc_address].sum()
    assert squeeze == pytest.approx(2 * 20, rel=0.05)
    assert robot.gripper().holds and robot.gripper().width == pytest.approx(0.03, abs=0.002)
    with pytest.raises(StoppedError):
        robot.grasp()
    robot.open_gripper()
    assert not robot.gripper().holds


def test_a_stop_halts_fingers_that_are_closing(panda):
    robot = panda()
    robot.grasp(wait=False)
    robot.sleep(0.3)
    robot.stop()
    robot.sleep(1)
    assert robot.gripper().state == "cancelled" and 0.04 < robot.gripper().width < 0.06


def test_a_hold_outlasts_fingers_that_sink_in_but_not_the_loss_of_what_they_hold(panda):
    (hand,) = panda().backend.mechanism.robot.model.grippers
    grip = Grip(hand)
    grip.follow_gate(running=True)
    grip.update(hand.positions(0.08), 0.01)
    grip.command(0.0, 10.0, stamp=1)

    def holds(widths):
        return [grip.update(hand.positions(width), 0.01) or grip.status.holds for width in widths]

    assert holds([0.041] * 20)[-1]
    assert all(holds(np.linspace(0.041, 0.039, 30)))
    assert not any(holds(np.linspace(0.035, 0, 30)))


def test_what_is_held_becomes_a_payload(panda, edited):
    safety = edited("safety.yaml", modes={"carry": {"points": {"tool": {"payload": 0.5}}}})
    robot = panda(robot=edited("robot.yaml", {"mode": "carry"}), safety=safety, scene=Scene((BAR,)))
    assert robot.grasp() and robot.get("mode", "safety") == "carry"
    robot.open_gripper()
    assert robot.get("mode", "safety") == "default"


@pytest.mark.parametrize(
    ("hand", "cause"),
    [
        ({"open": {"panda_finger_joint1": 4}}, "4 m is outside the range"),
        ({"open": {"panda_finger_joint2": 0.04}}, "panda_finger_joint2"),
        ({"closed": {"panda_finger_joint1": "4 cm"}}, "must differ from the open position"),
        ({"topic": "hand/commands"}, "give one of controller, topic, action"),
    ],
)
def test_a_wrong_gripper_is_named(edited, hand, cause):
    with pytest.raises(InputError, match=cause):
        Robot.from_robot_file(edited("robot.yaml", hand))


def over_a_table(panda, edited, *obstacles, **surface):
    table = {"plane": [0, 0, 1], "position": [0, 0, 0.4], "max_force": 30} | surface
    table["links"] = ["panda_hand", "*finger"]
    safety = edited("safety.yaml", surfaces={"table": table})
    return panda(safety=safety, scene=Scene(obstacles or (TABLE,)))


def press(robot, force):
    rig = robot.backend._loop
    drive(rig, rig.truth.frame_jacobian(rig.q, "panda_hand_tcp")[:3].T @ force)


@pytest.mark.parametrize("shape", [{}, {"box": [0.5, 0.5, 0.04], "position": [0.4, 0, 0.38]}])
def test_any_controller_lands_on_a_surface_and_presses_with_its_force_at_most(panda, edited, shape):
    surface = {"max_force": 30} | (shape or {"plane": [0, 0, 1], "position": [0, 0, 0.4]})
    safety = edited("safety.yaml", surfaces={"table": surface | {"links": ["*hand", "*finger"]}})
    robot = panda(safety=safety, scene=Scene((TABLE,)))
    forces = robot.log(lambda: -robot.truth.force("table")[2])
    press(robot, (0, 0, -90))
    robot.sleep(4)
    assert robot.gate == ("limited", "surface: pressing on table with at most 30 N")
    assert max(forces) < 36 and np.mean(forces[-500:]) == pytest.approx(30, abs=4)


def test_a_tool_slides_along_a_surface(panda, edited):
    robot = over_a_table(panda, edited)
    for time in robot.ticks(4, 15):
        robot.stream("tool", [0.31 + 0.05 * max(time - 1.5, 0), 0, 0.39])
    assert robot.truth.position("tool")[0] > 0.41 and robot.truth.force("table")[2] < -5


def test_a_hand_on_the_table_and_a_push_during_a_touch_still_stop(panda, edited):
    hand = Obstacle("hand", (0.31, 0, 0.4125), (0.15, 0.15, 0.025), stiffness=75e3)
    robot = over_a_table(panda, edited, hand)
    press(robot, (0, 0, -90))
    with pytest.raises(StoppedError, match="tripwire"):
        robot.sleep(4)
    robot = over_a_table(panda, edited)
    robot.stream("tool", [0.31, 0, 0.39])
    robot.sleep(2)
    robot.truth.push("panda_link4", [0, 80, 0], 0.2)
    with pytest.raises(StoppedError, match="tripwire"):
        robot.sleep(0.1)


@pytest.mark.parametrize(
    ("surface", "cause"),
    [
        ({"max_force": 200}, "over the 140 N"),
        ({"tolerance": 5}, "a hand would fit"),
        ({"position": [0, 0, 0.5]}, "cm inside it"),
    ],
)
def test_a_surface_that_is_unsafe_or_misplaced_is_refused(panda, edited, surface, cause):
    with pytest.raises(InputError, match=cause):
        over_a_table(panda, edited, **surface)


@pytest.mark.parametrize("rate", [5, 30, 100])
@pytest.mark.parametrize("reference", ["target", "absolute"])
def test_actions_add_up_and_silence_leaves_the_arm_at_rest(panda, rate, reference):
    robot = panda()
    actor = Actor(robot, rate, reference=reference)
    start = actor.target.copy()
    for time in robot.ticks(1, rate):
        step = np.array([0.1, 0.05, 0, 0, 0, 0])
        actor.send(
            [*(step / rate if reference == "target" else start + step * (time + 1 / rate)), 1]
        )
    robot.sleep(1.5)
    rest = robot.truth.position("tool")
    robot.sleep(1)
    assert rest - start[:3] == pytest.approx([0.1, 0.05, 0], abs=0.004)
    assert robot.truth.position("tool") == pytest.approx(rest, abs=0.002)


def test_a_change_counts_from_what_is_measured_and_a_target_does_not_run_off(panda, edited):
    robot = over_a_table(panda, edited)
    actor = Actor(robot, 15, "position")
    for _ in robot.ticks(3, 15):
        actor.send([0, 0, -0.015, 1])
    assert 0.33 < actor.target[2] < 0.36
    sent = Actor(robot, 15, "position", "measured").send([0, 0, 0.01, 1])
    assert sent[:3] == pytest.approx(np.add(robot.truth.position("tool"), (0, 0, 0.01)), abs=0.001)


@pytest.mark.parametrize("action", ["pose", "joints"])
def test_a_newer_chunk_replaces_the_rest_of_the_last(panda, folder, action):
    robot = panda(mechanism=folder / ("joints.yaml" if action == "joints" else "mechanism.yaml"))
    actor = Actor(robot, 20, action)
    start = actor.target[0]
    forward = np.zeros((20, len(actor.names)))
    forward[:, 0], forward[:, -1] = 0.005, 1
    goals = robot.log(lambda: robot.setpoint(actor.coordinate)[0] - start)
    actor.send_chunk(forward)
    robot.sleep(0.5)
    actor.send_chunk(forward[:4] * np.r_[-1, np.ones(len(actor.names) - 1)])
    robot.sleep(1)
    assert max(goals) == pytest.approx(0.05, abs=0.007)
    assert goals[-1] == pytest.approx(max(goals) - 0.02, abs=0.003)


def test_a_stop_drops_a_chunk(panda):
    robot = panda()
    robot.stream_chunk("tool", [1, 2, 3], robot.position("tool") + np.outer([0, 0, 1], [0.1, 0, 0]))
    start = robot.truth.position("tool")
    robot.stop()
    robot.sleep(0.1)
    robot.reset()
    robot.sleep(3.5)
    assert robot.truth.position("tool") == pytest.approx(start, abs=0.005)


def test_a_stepped_target_is_there_at_once(panda):
    def way_after_50_ms(stepped):
        robot = panda()
        actor = Actor(robot, 15, "position", stepped=stepped)
        robot.sleep(0.3)
        start = robot.setpoint("tool")
        actor.send([0.01, 0, 0, 1])
        robot.sleep(0.05)
        return robot.setpoint("tool")[0] - start[0]

    assert way_after_50_ms(True) == pytest.approx(0.01) and way_after_50_ms(False) < 0.003


def test_a_move_keeps_to_its_tolerance_and_says_when_it_cuts_a_speed(panda):
    robot = panda(scene=Scene(mass_error=0.05))
    with pytest.warns(UserWarning, match="goal_speed of 0.74, not at 2"):
        robot.move_to("tool", [0.4, 0.05, 0.45], speed=2, tolerance=0.0015)
    assert robot.truth.position("tool") == pytest.approx([0.4, 0.05, 0.45], abs=0.0015)
    with pytest.raises(BlockedError, match="over 1e-06 m"):
        robot.move_to("tool", [0.4, 0.05, 0.44], tolerance=1e-6)


def test_a_swing_through_the_goal_is_no_arrival(panda):
    robot = panda()
    robot.set({"components.tool_ahead.enabled": False, "components.tool_damper.damping": 20})
    goal = np.add(robot.position("tool"), (0.12, 0, 0))
    errors = robot.log(lambda: np.linalg.norm(robot.truth.position("tool") - goal))
    robot.move_to("tool", goal, tolerance=0.002)
    assert max(errors[np.argmax(np.less(errors, 0.002)) :]) > 0.004  # It did overshoot.
    assert max(errors[-190:]) < 0.0022


@pytest.mark.filterwarnings("error", "ignore:.*render modes")
def test_the_environment_passes_gymnasiums_checker(folder):
    with make_env(robot=folder / "robot.yaml", scene=CUBES) as env:
        check_env(env)


def test_a_reset_undoes_a_stop_and_varies_the_scene_by_its_seed(folder):
    with make_env(
        robot=folder / "robot.yaml", scene=CUBES, reward=lambda _, o: o["position"][1]
    ) as env:
        truth = env.unwrapped.session.truth
        home = env.reset(seed=1)[0]["position"]
        first = truth.position("cube")
        for _ in range(8):
            _, reward, ended, _, _ = env.step([0, 1, 0, 0, 0, 0, -1])
        assert reward > 0.05 and not ended
        truth.push("panda_hand", [80, 0, 0], 0.05)
        _, _, ended, _, info = env.step(np.zeros(7))
        assert ended and info["cause"].startswith("tripwire")
        observation, info = env.reset(seed=2)
        assert (
            observation["position"] == pytest.approx(home, abs=0.015) and info["gate"] != "stopped"
        )
        assert observation["gripper_width"] == pytest.approx([0.08], abs=0.002)
        assert np.linalg.norm(truth.position("cube") - first) > 0.01
        env.reset(seed=1)
        assert truth.position("cube") == pytest.approx(first, abs=1e-4)


def test_a_reset_brings_the_elbow_home_too_and_leaves_the_gains_as_they_were(folder):
    with make_env(robot=folder / "robot.yaml", scene="franka") as env:
        gains = functools.partial(env.session.get, "components.posture_spring.stiffness")
        usual = gains()
        home = env.reset()[0]["joint_positions"]
        # A loop of the tool leaves a redundant arm elsewhere, where friction then keeps it.
        for way in ([0, 1, 0], [1, 0, 0], [0, -1, 0], [0, -1, 0], [-1, 0, 0]):
            for _ in range(20):
                env.step([*way, 0, 0, 0, 1])
        # That is 0.25 rad. Two newton metres of friction over the stiffened spring are 0.1.
        assert env.reset()[0]["joint_positions"] == pytest.approx(home, abs=0.1)
        assert gains() == usual


def test_environments_run_side_by_side(folder):
    make = functools.partial(make_env, robot=folder / "robot.yaml", action="position")
    envs = gymnasium.vector.AsyncVectorEnv([make, make])
    start = envs.reset(seed=0)[0]["position"]
    for _ in range(8):
        observations = envs.step(np.array([[1, 0, 0, 1], [0, -1, 0, 1]]))[0]
    envs.close()
    (x, _, _), (_, y, _) = observations["position"] - start
    assert x > 0.04 and y < -0.04


def test_a_camera_sees_the_cube_where_it_is(folder):
    script = f"""
from gems_control.learning import make_env
with make_env(robot={str(folder / "robot.yaml")!r}, scene={str(CUBES)!r}, cameras=("front",)) as env:
    for seed in range(3):
        picture = env.reset(seed=seed)[0]["front"].astype(int)
        red = picture[..., 0] > 2 * picture[..., 1] + 20
        print(red.nonzero()[1].mean() + 0.5, *env.session.truth.position("cube"))
"""
    environment = os.environ | {"MUJOCO_GL": "egl"}
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    if "EGL" in run.stderr and run.returncode and not os.environ.get("CI"):
        pytest.skip("needs EGL")
    assert run.returncode == 0, run.stderr
    ahead = np.array([-0.8, 0, -0.45]) / np.hypot(0.8, 0.45)
    for column, *cube in np.loadtxt(run.stdout.splitlines()):
        depth = np.subtract(cube, (1.2, 0, 0.6)) @ ahead
        assert column == pytest.approx(64 + 64 * cube[1] / depth / np.tan(np.pi / 6), abs=1.5)


def test_a_simulation_records_actions_as_sent_and_as_limited_with_the_torques(panda, tmp_path):
    robot = panda()
    with robot.record(tmp_path / "bag"):
        robot.stream("tool", [0.5, 0, 0.49], [1, 0, 0, 0])
        robot.sleep(0.2)
        robot.grasp(force=9, wait=False)
        robot.stream_chunk("posture", [0.1, 0.2], {"panda_joint1": [0.0, 0.01]})
        robot.stream_chunk("tool", [0.1], [[0.35, 0, 0.49]])
        robot.sleep(0.1)
        torque = robot.backend._gate.output.copy()
    messages = {}
    with AnyReader([tmp_path / "bag"]) as bag:
        for connection, _, data in bag.messages():
            messages.setdefault(connection.topic, []).append(
                bag.deserialize(data, connection.msgtype)
            )
    assert messages["/black_box/vmc/pose/tool"][0].pose.position.x == 0.5
    assert 0.31 < max(m.pose.position.x for m in messages["/vmc/setpoint/tool"]) < 0.4
    assert messages["/safety/commanded"][-1].effort == pytest.approx(torque)
    assert messages["/black_box/gripper/hand/command"][0].effort == [9]
    assert messages["/gripper/hand/status"][-1].message == "moving"
    assert messages["/black_box/vmc/chunk/posture"][0].points[1].positions == [0.01]
    assert messages["/black_box/vmc/chunk/tool"][0].points[0].transforms[0].translation.x == 0.35
    assert main(["report", str(tmp_path / "bag"), "-o", str(tmp_path / "bag.png")]) == 0
    assert main(["replay", str(tmp_path / "bag")]) == 0
    with pytest.raises(RefusedError, match="overwrites nothing"):
        robot.record(tmp_path / "bag")


def test_cylinders_meshes_and_held_tools_collide(panda, write):
    corners = "".join(f"v {x} {y} {z}\n" for x in (-1, 1) for y in (-1, 1) for z in (0, 1))
    write(corners + "f 1 2 3\nf 2 3 4\nf 5 6 7\nf 6 7 8\n", "block.obj")
    scene = load_scene(
        write("""
obstacles:
  block: {position: [0.31, 0, 0.3], mesh: block.obj, scale: 0.1}
  can: {position: [0.24, 0.07, 0.45], radius: 2 cm, length: 6 cm, mass: 0.1 kg}
payloads:
  stick: {frame: panda_hand_tcp, mass: 10 g, offset: [0, 0, 0.02], radius: 5 mm, length: 6 cm}
""")
    )
    robot = panda(scene=scene)
    assert robot.move_until_force("tool", [0, 0, -1], 8, speed=0.01)[0][2] == pytest.approx(
        0.45, abs=0.002
    )
    assert robot.truth.position("can")[2] == pytest.approx(0.43, abs=0.002)
