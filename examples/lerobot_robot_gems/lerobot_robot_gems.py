"""A LeRobot robot that drives the running nodes through `connect`: ``--robot.type=gems``."""

from dataclasses import dataclass, field

from lerobot.cameras import CameraConfig, make_cameras_from_configs
from lerobot.robots import Robot, RobotConfig

import gems_control
from gems_control.learning import Actor


@RobotConfig.register_subclass("gems")
@dataclass
class GemsConfig(RobotConfig):
    """`action` is ``joints``, ``pose`` or ``position``, as the running mechanism allows."""

    namespace: str = ""
    action: str = "joints"
    rate: float = 30.0
    stepped: bool = False
    cameras: dict[str, CameraConfig] = field(default_factory=dict)


class Gems(Robot):
    """Its keys are ``<name>.pos``, in SI. A gripper's is 0 for closed and 1 for open."""

    config_class = GemsConfig
    name = "gems"

    def __init__(self, config: GemsConfig) -> None:
        super().__init__(config)
        self.config = config
        self.cameras = make_cameras_from_configs(config.cameras)
        self._actor: Actor | None = None
        self._connected = False

    @property
    def actor(self) -> Actor:
        """LeRobot asks for the features before it connects, and only the nodes know them."""
        if self._actor is None:
            config = self.config
            session = gems_control.connect(config.namespace)
            self._actor = Actor(
                session, config.rate, config.action, "absolute", stepped=config.stepped
            )
        return self._actor

    @property
    def action_features(self) -> dict[str, type]:
        return {f"{name}.pos": float for name in self.actor.names}

    @property
    def observation_features(self) -> dict[str, type | tuple[int, ...]]:
        pictures = {name: (c.height, c.width, 3) for name, c in self.config.cameras.items()}
        return {**self.action_features, **pictures}

    @property
    def is_connected(self) -> bool:
        return self._connected

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibrate(self) -> None:
        """`gems commission` does that."""

    def configure(self) -> None:
        """The nodes' own files do that."""

    def connect(self, calibrate: bool = True) -> None:
        self.actor.restart()
        for camera in self.cameras.values():
            camera.connect()
        self._connected = True

    def get_observation(self) -> dict:
        actor = self.actor
        openings = [actor.session.gripper(each.name).width / each.width for each in actor.grippers]
        numbers = zip(self.action_features, [*actor.measured().tolist(), *openings], strict=True)
        return dict(numbers) | {name: camera.async_read() for name, camera in self.cameras.items()}

    def send_action(self, action: dict) -> dict:
        sent = self.actor.send([float(action[key]) for key in self.action_features])
        return dict(zip(self.action_features, sent.tolist(), strict=True))

    def disconnect(self) -> None:
        for camera in self.cameras.values():
            camera.disconnect()
        self.actor.session.close()
        self._actor = None
        self._connected = False
