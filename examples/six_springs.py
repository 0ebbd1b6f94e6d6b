"""The force of six springs against their deflection. Saves six_springs.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gems_control import Controller, Robot, vmc

SPRINGS = [
    vmc.LinearSpring("y", 10),
    vmc.TanhSpring("y", 10, "0.6 N"),
    vmc.GaussianSpring("y", 40, "5 cm"),
    vmc.SigmoidSpring("y", 2, 20, "10 cm", 60),
    vmc.PolynomialSpring("y", 10, 2, "10 cm"),
    vmc.LimitSpring("y", 10, "-10 cm", "10 cm"),
]

slider = Robot.from_urdf(Path(__file__).with_name("slider.urdf"))
deflections = np.linspace(-0.3, 0.3, 301)
figure = Figure(figsize=(10, 5), layout="constrained")
for spring, axes in zip(SPRINGS, figure.subplots(2, 3, sharex=True).flat, strict=True):
    mechanism = {"coordinates": {"y": vmc.Joints()}, "components": {"spring": spring}}
    controller = Controller.from_dict(slider, mechanism)
    axes.plot(deflections, [controller.step([y], [0.0], 0.001)[0] for y in deflections])
    axes.set_title(type(spring).__name__)
    axes.grid(color="0.9")
figure.supxlabel("deflection [m]")
figure.supylabel("force [N]")
figure.savefig("six_springs.png")
