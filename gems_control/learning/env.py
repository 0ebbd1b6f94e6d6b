"""A session as a Gymnasium environment."""

import contextlib
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from gems_control import scripting
from gems_control.learning.actor import Actor
from gems_control.learning.homing import Home
from gems_control.scripting import RefusedError, Session, SimulatedSession, StoppedError
from gems_control.scripting.observing import refusals
from gems_control.scripting.poses import finite
from gems_description.errors import GemsError, unknown
from gems_description.model import Array

Observation = dict[str, Any]

_FAR = 1e3  # Gymnasium wants finite bounds.
_ATTEMPTS = 3  # at going home
_CALMING = 2.0  # s for which a stop's cause may outlast it
_SETTLING = 0.2  # s in which what was put back comes to lie


class RobotEnv(gymnasium.Env[Observation, Any]):
    """An episode ends in a stop of the gate, when `done` says so, or after `seconds`.

    A change is an action from -1 to 1, where 1 is the goal's speed for one step. A gripper's is -1
    for closed and 1 for open. Other absolute actions are in SI.

    Args:
        actor: On a session that the environment closes when it is closed itself.
        reward: Of the session and the observation, after each step. It is 0 by default.
        done: Likewise, whether the episode has ended.
        observe: More observations, by name: each a function of the session.
        cameras: Names of the scene's, whose pictures are observed.
        seconds: The longest episode, in the robot's time.

    Attributes:
        session: For scripts, and in simulation for the truth.
    """

    def __init__(
        self,
        actor: Actor,
        reward: Callable[[Session, Observation], float] = lambda session, observation: 0.0,
        done: Callable[[Session, Observation], bool] = lambda session, observation: False,
        observe: Mapping[str, Callable[[Session], Any]] | None = None,
        cameras: tuple[str, ...] = (),
        seconds: float = math.inf,
    ) -> None:
        self.actor = actor
        self.session = session = actor.session
        self._reward = reward
        self._done = done
        self._observers = dict(observe or {})
        self._seconds = seconds
        if cameras and not isinstance(session, SimulatedSession):
            raise RefusedError(
                "only a simulation has cameras; pass a real one's picture in observe"
            )
        self._cameras = cameras
        self._open = True
        self._home = Home(actor)
        watched = [n.split(".")[1] for n in session.backend.parameters("safety") if "points." in n]
        self._watched = actor.coordinate if actor.coordinate in watched else watched[0]
        self._began = self._due = session.time
        self.action_space = self._action_space()
        self.observation_space = spaces.Dict(
            {
                name: spaces.Box(0, 255, value.shape, np.uint8)
                if value.dtype == np.uint8
                else spaces.Box(-_FAR, _FAR, value.shape, np.float32)
                for name, value in self._observation().items()
            }
        )

    def _action_space(self) -> spaces.Box:
        actor = self.actor
        bounds = np.tile([-1.0, 1.0], (len(actor.names), 1))
        if actor.reference == "absolute":
            joints = self.session.backend.mechanism.robot.model.joints
            for row, name in zip(bounds[: len(actor.speeds)], actor.names, strict=False):
                turns = actor.action == "joints"
                row[:] = np.clip(joints[name].soft, -math.tau, math.tau) if turns else math.pi * row
        return spaces.Box(*bounds.T.astype(np.float32))

    def _observation(self) -> Observation:
        session = self.session
        joints = np.nan_to_num(list(session.joints().values()))
        values: dict[str, Any] = {
            "joint_positions": joints[:, 0],
            "joint_velocities": joints[:, 1],
            "wrench": session.wrench(self._watched),
        }
        if self.actor.action != "joints":
            values["position"], values["orientation"] = session.pose(self.actor.coordinate)
        if grippers := [session.gripper(gripper.name) for gripper in self.actor.grippers]:
            values["gripper_width"] = [gripper.width for gripper in grippers]
            values["gripper_holds"] = [gripper.holds for gripper in grippers]
        values |= {name: observe(session) for name, observe in self._observers.items()}
        if isinstance(session, SimulatedSession):
            values |= {name: session.truth.render(name) for name in self._cameras}
        arrays = {name: np.atleast_1d(value) for name, value in values.items()}
        return {n: a if a.dtype == np.uint8 else a.astype(np.float32) for n, a in arrays.items()}

    def _info(self) -> dict[str, Any]:
        mode, cause = self.session.gate
        return {"gate": mode, "cause": cause}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset a stopped gate, open the grippers, and bring the robot to where it first was.

        A simulation then puts its scene back, with the variation that the `seed` draws.

        Raises:
            GemsError: If the robot cannot get home.
        """
        super().reset(seed=seed)
        session = self.session
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self._go_home()
                break
            except StoppedError:
                if not attempts_left:
                    raise
        if isinstance(session, SimulatedSession):
            session.truth.put_back(self.np_random)
            session.sleep(_SETTLING)
        self.actor.restart()
        self._began = self._due = session.time
        return self._observation(), self._info()

    def _go_home(self) -> None:
        session = self.session
        actor = self.actor
        if not session.gate.runs:
            for _ in session.ticks(_CALMING, 10.0):
                with contextlib.suppress(RefusedError):
                    session.reset()
                    break
            else:
                session.reset()
        for gripper in actor.grippers:
            session.open_gripper(gripper.name)
        self._home.go()

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """The `info` has the ``gate``'s mode and ``cause``, and the absolute ``action`` that was sent."""
        session = self.session
        actor = self.actor
        with refusals():
            numbers = finite("an action", action)
        if numbers.shape == self.action_space.shape:
            moving = len(actor.speeds)
            numbers[moving:] = (numbers[moving:] + 1) / 2
            if actor.reference != "absolute":
                numbers[:moving] = np.clip(numbers[:moving], -1, 1) * actor.speeds / actor.rate
        sent = np.full(len(actor.names), np.nan)
        stopped = False
        try:
            sent = actor.send(numbers)
            # The time that the policy took counts, but a step that is late is not made up for.
            self._due = max(self._due + 1 / actor.rate, session.time)
            session.sleep(self._due - session.time)
        except StoppedError:
            stopped = True
        observation = self._observation()
        ended = stopped or bool(self._done(session, observation))
        too_long = session.time - self._began >= self._seconds - 0.5 / actor.rate
        reward = float(self._reward(session, observation))
        return observation, reward, ended, too_long, self._info() | {"action": sent}

    def close(self) -> None:
        if self._open:
            self._open = False
            self.session.close()


def new_env(connect: bool = False, **options: Any) -> RobotEnv:
    """Deal the `options` out among the session, the actor and the environment."""
    start: Callable[..., Session] = scripting.connect if connect else scripting.simulate
    names = [list(inspect.signature(start).parameters)]
    names += [list(inspect.signature(kind).parameters)[1:] for kind in (Actor, RobotEnv)]
    known = [name for some in names for name in some]
    for name in options.keys() - known:
        raise RefusedError(unknown("option", name, ["connect", *known]))
    of_session, of_actor, of_env = ({k: options[k] for k in some if k in options} for some in names)
    session = start(**of_session)
    try:
        env = RobotEnv(Actor(session, **of_actor), **of_env)
    except GemsError:
        session.close()
        raise
    # The robot comes home through the gate, so a seed does not put it on the very same spot.
    arguments = options | {"connect": connect}
    env.spec = EnvSpec("GemsRobot-v0", new_env, kwargs=arguments, nondeterministic=True)
    return env
