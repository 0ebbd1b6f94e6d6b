"""The walking law as a whole, which vmc and the gate's hold both run."""

import numpy as np

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.lasting_force import LastingForce
from gems_control.estimation.link_side import LinkSide
from gems_control.legs.build import build_of
from gems_control.legs.edges import Edges
from gems_control.legs.gait import Gait
from gems_control.legs.gait_goals import GaitGoals
from gems_control.legs.gait_torques import GaitTorques
from gems_control.legs.lean import Lean
from gems_control.legs.motion import Motion
from gems_control.legs.stumbling import Stumbling
from gems_control.vmc.gait_parameters import GAIT
from gems_description.feet import half_sole
from gems_description.model import Array

_SETTINGS = np.dtype([(parameter.name, float) for parameter in GAIT], align=True)


class Walker:
    """Stands, walks at the gait's command, and steps when the ankles cannot keep the balance.

    Args:
        robot: With a floating base.
        estimator: Update it before each `step`.
        numbers: The values of `GAIT`, in its order, which are read at each step; else its defaults.
        friction: That is counted on.

    Attributes:
        struck: Set it before a step if a swinging leg is known to have hit something.

    Raises:
        InputError: If the robot is no biped.
    """

    def __init__(
        self,
        robot: Robot,
        estimator: BaseEstimator,
        numbers: Array | None = None,
        friction: float = 0.6,
    ) -> None:
        if numbers is None:
            numbers = np.array([parameter.default for parameter in GAIT])
        build = build_of(robot.model)
        self._estimator = estimator
        self.settings = settings = numbers.view(_SETTINGS)[0]
        self.motion = motion = Motion(robot, build)
        self.gait = Gait(motion, build, settings, estimator.contacts.feet, GRAVITY * robot.mass)
        self.goals = GaitGoals(motion, build, settings, self.gait, estimator.floor.slope)
        self._stumbling = Stumbling(motion, self.gait, self.goals, estimator)
        self._edges = Edges(
            motion, self.gait, self.goals, estimator.contacts.feet, estimator.floor.feet
        )
        self.torques = GaitTorques(
            robot, build, motion, self.gait, self.goals, settings, friction, estimator.elastic
        )
        filtered = np.full(len(build.legs), estimator.elastic)
        self._links = LinkSide(estimator.kinematics, *estimator.by_encoders, filtered)
        self._lasting = LastingForce(half_sole(robot.model))
        self._lean = Lean(half_sole(robot.model))
        self._starting = True
        self._from_standing = False
        self.struck = False

    @property
    def stepping(self) -> bool:
        """From the first shift of weight until the robot stands still again."""
        return bool(self.gait.state["stepping"])

    def restart(self, stepping: bool = False, from_standing: bool = False) -> None:
        """Start from the robot as it is at the next step.

        Args:
            stepping: Whether it is in mid-stride, or needs a step.
            from_standing: Whether a foot that is down without load has yet to begin a swing.
        """
        self._starting = True
        self._from_standing = from_standing
        self.gait.state["stepping"] = stepping

    def step(self, force: Array, dt: float) -> Array:
        """The joints' torques [N m], which are reused.

        Args:
            force: A mechanism's, on every degree of freedom, with the weight. The legs' is not used.
            dt: Since the last step [s].
        """
        estimator = self._estimator
        motion = self.motion
        links = self._links
        links.update(0.0 if self._starting else dt)
        motion.load(links.q, links.v)
        np.subtract(force[:6], motion.terms.weight[:6], out=motion.carried)
        motion.measure()
        self.gait.state["feels_ground"] = estimator.contacts.fault is None
        self._lean_against_force(dt)
        if self._starting:
            self._starting = False
            trust = estimator.contacts.feet["trust"]
            progress = self.goals.take_up(float(trust.argmax()))
            down = estimator.contacts.on_ground if self._from_standing else trust
            self.gait.take_up(-1.0 if down.all() else progress)
        self.gait.advance(dt)
        self.goals.advance(dt)
        self._stumbling.feel(float(self.struck))
        self.struck = False
        self._edges.find()
        self.torques.force[:] = force
        self.torques.solve(links.meant)
        return self.torques.torque

    def _lean_against_force(self, dt: float) -> None:
        state = self.gait.state
        body = self.motion.body
        point = complex(*body["capture_point"][:2].tolist())
        if self._starting or state["stepping"]:
            self._lasting.forget(point)
            state["lean"] = state["borne"] = 0j
            return
        self._lasting.update(point, complex(state["pressure"]), float(body["frequency"]), dt)
        moved = point - complex(state["reference"])
        state["lean"], state["borne"] = self._lean.answer(self._lasting.offset, 0j, moved, dt)
