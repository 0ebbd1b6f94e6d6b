"""A mass on a spring, damped both ways or on the way up only. Saves diode_damper.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gems_control import Controller, Robot
from gems_control.vmc import DiodeDamper, Joints, LinearDamper, LinearSpring

STEP = 1e-4  # s


def swing(damper, seconds=3.0):
    """Positions [m] of a 1 kg slider on a 100 N/m spring, let go at 0.1 m."""
    slider = Robot.from_urdf(Path(__file__).with_name("slider.urdf"))
    components = {"spring": LinearSpring("y", "100 N/m"), "damper": damper}
    controller = Controller.from_dict(
        slider, {"coordinates": {"y": Joints()}, "components": components}
    )
    q, v, positions = np.array([0.1]), np.zeros(1), []
    for _ in range(round(seconds / STEP)):
        v = v + STEP * slider.forward_dynamics(q, v, controller.step(q, v, STEP))
        q = q + STEP * v
        positions.append(q[0])
    return np.array(positions)


if __name__ == "__main__":
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for label, damper in (
        ("both ways", LinearDamper("y", 2)),
        ("upward only", DiodeDamper("y", 4)),
    ):
        positions = swing(damper)
        print(f"Damped {label}, the first swing reaches {positions.min():.3f} m.")
        axes.plot(STEP * np.arange(len(positions)), positions, label=label)
    axes.set(xlabel="time [s]", ylabel="position [m]")
    axes.legend()
    figure.savefig("diode_damper.png")
