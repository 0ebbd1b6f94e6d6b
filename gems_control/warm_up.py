"""Compiles every kernel into the cache, so that no node has to at its first start."""

from gems_control.dynamics import Robot
from gems_control.runtime.tuning import Tuning
from gems_control.safety import Gate, Limits
from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.coordinates.base import COORDINATE_TYPES
from gems_control.vmc.coordinates.frames import RelativePose
from gems_description.generate import generate_urdf
from gems_description.paths import shipped


def main() -> None:
    for component in COMPONENT_TYPES.values():
        component.compiled()
    for coordinate in COORDINATE_TYPES.values():
        coordinate.compiled()
    RelativePose.compiled()
    robot = Robot.from_urdf_text(generate_urdf())
    limits = Limits.from_file(robot, shipped("config/safety.yaml"))
    for standing in (False, True):
        Tuning.from_file(Robot(robot.model, standing), shipped("config/mechanisms/reach.yaml"))
        Gate(limits, standing=standing)


if __name__ == "__main__":
    main()
