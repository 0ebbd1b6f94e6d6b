"""Both hands reach, a stiffness is retuned, a hand meets an obstacle, and a reset resumes."""

from pathlib import Path

import numpy as np
from std_msgs.msg import Float64

from gems_control.bringup import Setup
from gems_control.demos.story import Story, conclude, stage
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.reporting.plots import check_destination, new_figure, save
from gems_control.safety.regions import REGIONS
from gems_description.model import Array
from gems_description.paths import shipped

GRIP = (0.0, 0.0, -0.06)
GOALS = {"l_hand": (0.42, 0.24, 0.28), "r_hand": (0.42, -0.24, 0.28)}
BEHIND_THE_BALL = (0.42, -0.05, 0.28)
_STIFFNESS = "components.l_pull.stiffness"


class _Reaching(Story):
    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.forces = client.collect(Float64, topics.CONTACT_FORCE)

    def hand(self, name: str, q: Array | None = None) -> Array:
        return self.robot.frame_position(self.log.q if q is None else q, name, GRIP)

    def miss(self, name: str) -> float:
        return float(np.linalg.norm(self.hand(name) - GOALS[name]))

    def reach(self) -> None:
        before = {name: self.hand(name) for name in GOALS}
        self.say("Both hands get a goal, on /vmc/goal/l_hand and r_hand.", "goals")
        for name, goal in GOALS.items():
            self.client.send_goal(name, goal)
        self.log.run(2.8)
        for name in GOALS:
            travel = float(np.linalg.norm(self.hand(name) - before[name]))
            miss = self.miss(name)
            self.say(
                f"{name} has travelled {100 * travel:.0f} cm, and rests {1e3 * miss:.1f} mm from its goal."
            )
            self.checks.append(
                (f"{name} travel within 3 s", f"{100 * travel:.1f} cm", "30 or more", travel >= 0.3)
            )
            self.checks.append(
                (f"{name} distance from its goal", f"{1e3 * miss:.1f} mm", "under 5", miss < 0.005)
            )

    def give(self) -> float:
        """How far the left hand yields to a steady 8 N."""
        before = self.hand("l_hand")
        self.client.push("l_hand", (0.0, 0.0, -8.0))
        self.log.run(0.6)
        moved = float(np.linalg.norm(self.hand("l_hand") - before))
        self.log.run(0.7)
        return moved

    def retune(self) -> None:
        self.client.set("simulator", {"push_duration": 0.7})
        stiff = self.give()
        self.say(
            f"Pressed with 8 N, l_hand gives {1e3 * stiff:.1f} mm. Setting {_STIFFNESS} to '0.8 N/mm'.",
            "retune",
        )
        self.client.set("vmc", {_STIFFNESS: "0.8 N/mm"})
        self.log.run(0.4)
        soft = self.give()
        value = self.client.parameters("vmc", [_STIFFNESS])[_STIFFNESS]
        self.say(f"It reads back as {value:g} N/m, and the same press gives {1e3 * soft:.1f} mm.")
        self.checks.append(
            (
                "give after retuning, over before",
                f"{soft / stiff:.1f} times",
                "over 1.5",
                soft > 1.5 * stiff,
            )
        )
        self.client.set("vmc", {_STIFFNESS: 2500})

    def collide(self) -> None:
        client = self.client
        self.checks.append(
            (
                "gate before the obstacle",
                client.gate_state,
                "not stopped",
                not client.gate_state.startswith("stopped"),
            )
        )
        self.say(
            "l_hand gets a goal behind a ball that the controller knows nothing about.",
            "new goal",
        )
        client.send_goal("l_hand", BEHIND_THE_BALL)
        self.log.run(3.0, until=lambda: client.gate_state.startswith("stopped"))
        self.say(f"The gate says '{client.gate_state}'.", "stop")
        tripped = client.gate_state.startswith("stopped") and "tripwire" in client.gate_state
        self.log.run(1.0)
        peak = max(force.data for force in self.forces)
        limit = REGIONS[
            client.parameters("safety", ["contact.region"])["contact.region"]
        ].quasi_static
        self.say(f"The arm has yielded, and holds. The ball felt {peak:.0f} N at most.")
        self.checks.append(
            ("gate at the obstacle", client.gate_state.partition(":")[0], "tripwire stop", tripped)
        )
        self.checks.append(
            ("true peak contact force", f"{peak:.1f} N", f"under {limit:g}", 0 < peak < limit)
        )

    def resume(self) -> None:
        self.say(
            f"After a reset the gate says '{self.client.trigger('safety/reset')}'. l_hand goes back.",
            "reset",
        )
        self.client.send_goal("l_hand", GOALS["l_hand"])
        self.log.run(1.5)
        miss = self.miss("l_hand")
        state = self.client.gate_state
        self.checks.append(
            (
                "l_hand from its goal after the reset",
                f"{1e3 * miss:.1f} mm",
                "under 5",
                miss < 0.005,
            )
        )
        self.checks.append(("gate at the end", state, "running", state == "running"))

    def plot(self, path: Path) -> None:
        figure, (paths, forces) = new_figure(2)
        times = np.array(self.log.times[::10]) - self.start
        for name, colour in (("l_hand", "tab:orange"), ("r_hand", "tab:blue")):
            places = np.array([self.hand(name, state[0]) for state in self.log.states[::10]])
            paths.plot(
                times, 100 * np.linalg.norm(places - GOALS[name], axis=1), color=colour, label=name
            )
        paths.set_ylabel("distance from first goal [cm]")
        paths.legend(loc="center")
        # The simulator reports the peak of every 10 ms, up to now.
        forces.plot(
            times[-1] - 0.01 * np.arange(len(self.forces))[::-1],
            [f.data for f in self.forces],
            color="tab:red",
        )
        forces.set(ylabel="true contact force [N]", xlabel="simulated time [s]")
        self.mark_events(paths, forces)
        save(figure, path, "gems demo")


def tell(plot: Path, view_port: int = 0) -> bool:
    """Run the story, and say whether it happened."""
    check_destination(plot)
    print(
        "Starting description, vmc, safety and simulator.",
        flush=True,
    )
    with stage(
        Setup(scene=str(shipped("config/demo_scene.yaml")), lockstep=True, view_port=view_port)
    ) as (
        _,
        client,
    ):
        story = _Reaching(client)
        story.say("GEMs hangs on its gantry, and the gate is running.")
        story.log.run(0.4)
        story.reach()
        story.retune()
        story.collide()
        story.resume()
    story.plot(plot)
    return conclude(story.checks, plot)
