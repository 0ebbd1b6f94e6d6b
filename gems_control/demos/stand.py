"""GEMs squats, stands on one foot, takes a push, and outlives its controller."""

import math
from pathlib import Path

import numpy as np
from nav_msgs.msg import Odometry

from gems_control.bringup.processes import System
from gems_control.demos.story import Story, conclude, floor_stage
from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.reporting.plots import check_destination, new_figure, save
from gems_description.model import Array

SQUAT = 0.2  # m of the centre of mass
SQUAT_LEAN = 0.55  # rad of the pelvis, as the ankles stop at 30 degrees
LIFT = 0.08  # m


class _Standing(Story):
    def __init__(self, system: System, client: Client) -> None:
        super().__init__(client)
        self.system = system
        self.floating = Robot(self.robot.model, floating=True)
        self.truth = client.collect(Odometry, topics.ODOMETRY)
        client.wait("the true base state", lambda: self.truth)
        self.home = client.parameters("vmc", ["coordinates.centre.goal"])["coordinates.centre.goal"]
        self.path: list[tuple[float, ...]] = []
        client.on_turn.append(self._note)

    def _note(self) -> None:
        if not self.path or self.log.times[-1] - self.start > self.path[-1][0] + 0.02:
            self.path.append((self.log.times[-1] - self.start, *self.centre(), self.foot()[2]))

    def state(self) -> Array:
        pose = self.truth[-1].pose.pose
        return np.array(
            [
                *(getattr(pose.position, a) for a in "xyz"),
                *(getattr(pose.orientation, a) for a in "xyzw"),
                *self.log.q,
            ]
        )

    def centre(self) -> Array:
        return self.floating.center_of_mass(self.state())

    def foot(self) -> Array:
        return self.floating.frame_position(self.state(), "r_foot")

    def move(self, seconds: float, sideways: float = 0.0, down: float = 0.0) -> None:
        centre = np.add(self.home, (0, sideways, -down)).tolist()
        lean = [0.0, SQUAT_LEAN * down / SQUAT, 0.0]
        self.client.set("vmc", {"coordinates.centre.goal": centre, "coordinates.pelvis.goal": lean})
        self.log.run(seconds)

    def squat(self) -> None:
        top = self.centre()[2]
        self.say("The goal of its centre of mass sinks by 20 cm, and its pelvis leans.", "squat")
        self.move(3.0, down=SQUAT)
        depth = top - self.centre()[2]
        self.say(f"It squats {100 * depth:.1f} cm deep, and rises.")
        self.checks.append(
            (
                "depth of the squat",
                f"{100 * depth:.1f} cm",
                "20, within 2",
                abs(depth - SQUAT) < 0.02,
            )
        )
        self.move(2.2)

    def stand_on_one_foot(self) -> None:
        planted = self.foot()
        self.say("It shifts its weight to the left, and lifts the right foot.", "one foot")
        self.move(1.5, sideways=-planted[1])
        self.client.set("vmc", {"stance.load": [1.0, 0.0]})
        self.log.run(0.4)
        self.client.set("vmc", {"coordinates.r_foot.goal": np.add(planted, (0, 0, LIFT)).tolist()})
        self.log.run(1.5)
        height = self.foot()[2] - planted[2]
        self.checks.append(
            (
                "height of the lifted foot",
                f"{100 * height:.1f} cm",
                "8, within 2",
                abs(height - LIFT) < 0.02,
            )
        )
        self.client.set("vmc", {"coordinates.r_foot.goal": (planted - (0, 0, 0.01)).tolist()})
        self.log.run(1.2)
        self.client.set(
            "vmc", {"stance.load": [1.0, 1.0], "coordinates.r_foot.goal": planted.tolist()}
        )
        self.move(1.5)

    def take_a_push(self) -> None:
        planted = self.foot()
        self.say("Back on both feet, it is pushed backward at the pelvis: 350 N for 0.1 s.", "push")
        self.client.push("pelvis", (-350.0, 0.0, 0.0))
        self.log.run(2.5)
        slip = math.dist(planted, self.foot())
        state = self.client.gate_state
        self.checks.append(
            ("foot's shift after the push", f"{1e3 * slip:.1f} mm", "under 10", slip < 0.01)
        )
        self.say(f"The gate has felt that, kept the balance, and says '{state}'. It is reset.")
        felt = state.startswith("stopped: tripwire")
        self.checks.append(("gate after the push", state.partition(": ")[2], "tripwire", felt))
        self.client.wait("a reset", self.client.try_reset)
        self.log.run(1.0)

    def lose_the_controller(self) -> None:
        self.move(0.8, down=SQUAT)
        self.client.on_turn.remove(self.system.check)
        self.say("Halfway into another squat, vmc is killed.", "vmc killed")
        self.system.process("vmc").kill()
        self.log.run(4.0)
        centre = self.centre()
        state = self.client.gate_state
        self.say(f"The gate says '{state}', and keeps the balance itself.")
        upright = (
            centre[2] > 0.7
            and math.hypot(*centre[:2]) < 0.05
            and state.startswith("stopped: request")
        )
        self.checks.append(
            ("centre of mass 4 s later", f"{centre[2]:.2f} m high", "standing", upright)
        )

    def plot(self, path: Path) -> None:
        figure, (heights, shifts) = new_figure(2)
        times, x, y, z, foot = np.transpose(self.path)
        heights.plot(times, 100 * (z - z[0]), label="centre of mass")
        heights.plot(times, 100 * (foot - foot[0]), label="right foot")
        shifts.plot(times, 100 * x, label="forward")
        shifts.plot(times, 100 * y, label="left")
        heights.set_ylabel("change of height [cm]")
        shifts.set(ylabel="centre of mass [cm]", xlabel="simulated time [s]")
        for axes in (heights, shifts):
            axes.legend(loc="lower center")
        self.mark_events(heights, shifts)
        save(figure, path, "gems demo")


def tell(plot: Path, view_port: int = 0) -> bool:
    """Run the story, and say whether it happened."""
    check_destination(plot)
    with floor_stage("stand", view_port) as (system, client):
        story = _Standing(system, client)
        story.say(
            "It stands on what its IMU, joints and feet tell it, with noise, delay and wrong masses."
        )
        story.log.run(1.0)
        story.squat()
        story.stand_on_one_foot()
        story.take_a_push()
        story.lose_the_controller()
    story.plot(plot)
    return conclude(story.checks, plot)
