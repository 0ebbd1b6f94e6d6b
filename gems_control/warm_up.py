"""Compiles every kernel into the cache, so that no node has to at its first start."""

from gems_control.dynamics import Robot
from gems_control.safety import Gate, Limits
from gems_control.vmc import Controller
from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.coordinates.base import COORDINATE_TYPES
from gems_control.vmc.live import LiveController
from gems_control.vmc.stability import Stability
from gems_description.generate import generate_urdf
from gems_description.paths import shipped


def main() -> None:
    for component in COMPONENT_TYPES.values():
        component.compiled()
    for coordinate in COORDINATE_TYPES.values():
        coordinate.compiled()
    robot = Robot.from_urdf_text(generate_urdf())
    Stability(
        LiveController(
            Controller.from_file(robot, shipped("config/mechanisms/reach.yaml"))
        ).mechanism
    )
    Gate(Limits.from_file(robot, shipped("config/safety.yaml")), standing=True)


if __name__ == "__main__":
    main()
