"""GEMs walks and turns, takes a push, outlives its controller in mid-stride, and steps out of a shove."""

from pathlib import Path

import numpy as np
from nav_msgs.msg import Odometry

from gems_control.bringup.processes import System
from gems_control.demos.story import Story, conclude, floor_stage
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.reporting.plots import check_destination, new_figure, save
from gems_description.model import Array

_STEERING_PERIOD = 0.1  # s
_TWO_STRIDES = 1.92  # s
_UPRIGHT = 0.9  # m of the pelvis


def _position(message: Odometry) -> Array:
    return np.array([getattr(message.pose.pose.position, axis) for axis in "xyz"])


def _seconds(message: Odometry) -> float:
    return float(message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec)


class _Walking(Story):
    def __init__(self, system: System, client: Client) -> None:
        super().__init__(client)
        self._system = system
        self._truth = client.collect(Odometry, topics.ODOMETRY)
        self._estimates = client.collect(Odometry, topics.ESTIMATE)
        client.wait("the odometry", lambda: self._truth and self._estimates)

    def _moved_from(self, start: Array) -> float:
        return float(np.linalg.norm(self._place() - start))

    def _place(self) -> Array:
        return _position(self._truth[-1])

    def _walk(self, seconds: float, forward: float, turn_rate: float = 0.0) -> None:
        end = self.log.times[-1] + seconds
        while (left := end - self.log.times[-1]) > 0:
            self.client.send_velocity(forward, 0.0, turn_rate)
            self.log.run(min(left, _STEERING_PERIOD))

    def turn_and_take_a_push(self) -> None:
        self.say("cmd_vel asks for 0.4 m/s, turning left at 0.3 rad/s.", "walk")
        self._walk(2.5, 0.4, 0.3)
        self.say("In mid-stride it is pushed at the pelvis: 300 N for 0.1 s.", "push")
        self.client.push("pelvis", (0.0, 300.0, 0.0))
        self._walk(1.5, 0.4)

    def hurry(self) -> None:
        self.say("cmd_vel asks for 2 m/s, which is cut down to 0.8.", "faster")
        self._walk(1.5, 2.0)
        first = self._truth[-1]
        self._walk(_TWO_STRIDES, 2.0)
        speed = self._moved_from(_position(first)) / (_seconds(self._truth[-1]) - _seconds(first))
        state = self.client.gate_state
        self.checks.append(
            ("speed", f"{speed:.2f} m/s", "0.8, within 0.08", abs(speed - 0.8) < 0.08)
        )
        self.checks.append(("gate so far", state, "no stop", not state.startswith("stopped")))

    def lose_the_controller(self) -> None:
        self.client.on_turn.remove(self._system.check)
        self.say("At that speed, vmc is killed.", "vmc killed")
        start = self._place()
        self._system.process("vmc").kill()
        self.log.run(3.0)
        self.say(f"The gate says '{self.client.gate_state}'. Its hold has finished the walk.")
        way = self._moved_from(start)
        stands = way < 1 and self._place()[2] > _UPRIGHT
        self.checks.append(("way to a stand", f"{way:.2f} m", "upright, under 1", stands))

    def step_out_of_a_shove(self) -> None:
        self.say("Still without vmc, it is shoved: 500 N for 0.1 s. The hold steps.", "shove")
        self.client.push("pelvis", (350.0, 350.0, 0.0))
        self.log.run(3.0)
        height = self._place()[2]
        self.checks.append(
            ("pelvis 3 s later", f"{height:.2f} m high", "upright", height > _UPRIGHT)
        )
        drift = self._moved_from(_position(self._estimates[-1]))
        self.checks.append(("odometry's error", f"{100 * drift:.1f} cm", "under 10", drift < 0.1))

    def plot(self, path: Path) -> None:
        figure, (places, speeds) = new_figure(2)
        for messages, style, name in (
            (self._truth, "-", "true"),
            (self._estimates, ":", "odometry"),
        ):
            times = [_seconds(message) - self.start for message in messages]
            x, y, _ = np.transpose(list(map(_position, messages)))
            places.plot(times, x, style, label=f"x, {name}")
            places.plot(times, y, style, label=f"y, {name}")
            speeds.plot(times, [m.twist.twist.linear.x for m in messages], style, label=name)
        places.set_ylabel("pelvis [m]")
        speeds.set(ylabel="its speed ahead [m/s]", xlabel="simulated time [s]")
        for axes in (places, speeds):
            axes.legend(loc="upper left")
        self.mark_events(places, speeds)
        save(figure, path, "gems demo")


def tell(plot: Path, view_port: int = 0) -> bool:
    """Run the story, and say whether it happened."""
    check_destination(plot)
    with floor_stage("walk", view_port) as (system, client):
        story = _Walking(system, client)
        story.say("It goes by its IMU, joints and feet, with noise, delay and wrong masses.")
        story.log.run(0.6)
        story.turn_and_take_a_push()
        story.hurry()
        story.lose_the_controller()
        story.step_out_of_a_shove()
    story.plot(plot)
    return conclude(story.checks, plot)
