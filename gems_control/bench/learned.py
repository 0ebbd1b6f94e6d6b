"""Forward dynamics of two arms: from an identified model, and from Gaussian processes."""

import importlib.metadata
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gems_control.dynamics import Robot, probe_dynamics
from gems_control.identification.fit import fit_robot
from gems_control.identification.samples import Samples
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.simulation.flaws import flawed
from gems_control.simulation.scene import Scene
from gems_description.errors import GemsError, optional_module
from gems_description.model import Array
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import to_text

ARMS = {"UR10": "ur10_robot.urdf", "Panda": "panda.urdf"}
_NOISE = 0.002  # of each torque's own spread
_TUNED_ON = 200  # samples that choose a process's length scales


def load_arm(file: str) -> Robot:
    """An arm from example-robot-data, with any fingers fixed."""
    try:
        files = importlib.metadata.files("example-robot-data") or []
    except importlib.metadata.PackageNotFoundError:
        raise GemsError('this needs the public robots: pip install ".[learning]"') from None
    robot = parse_xml(Path(str(next(f for f in files if f.name == file).locate())).read_text())
    for finger in robot.iterfind("joint[@type='prismatic']"):
        finger.set("type", "fixed")
    return Robot(parse_urdf(to_text(robot)))


def _states(robot: Robot, count: int, random: np.random.Generator) -> Array:
    """q within 0.5 rad of a bent pose, v within 1 rad/s, and a within 3 rad/s^2."""
    states = random.uniform(-1, 1, (3, count, robot.nv)) * np.array([0.5, 1.0, 3.0])[:, None, None]
    lower, upper = np.array([joint.soft for joint in robot.model.actuated]).T
    states[0] += (0.7 * (-1.0) ** np.arange(robot.nv)).clip(lower + 0.5, upper - 0.5)
    return states


def gaussian_process(inputs: Array, outputs: Array) -> Callable[[Array], Array]:
    """One process per output: a squared exponential with a length per input, plus noise."""
    library = optional_module("sklearn.gaussian_process", "a Gaussian process", "scikit-learn")
    kernels = library.kernels
    (mean, scale) = (inputs.mean(axis=0), inputs.std(axis=0))
    scaled = (inputs - mean) / scale
    processes = []
    for output in outputs.T:
        kernel = kernels.ConstantKernel(10.0) * kernels.RBF(np.full(len(mean), 10.0), (0.5, 1e3))
        kernel += kernels.WhiteKernel(1e-3, (1e-6, 1.0))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # An input that does not matter ends at its bound.
            tuned = library.GaussianProcessRegressor(kernel, normalize_y=True)
            tuned.fit(scaled[:_TUNED_ON], output[:_TUNED_ON])
        final = library.GaussianProcessRegressor(tuned.kernel_, optimizer=None, normalize_y=True)
        processes.append(final.fit(scaled, output))
    return lambda x: np.array([p.predict((x[None] - mean) / scale)[0] for p in processes])


def compare(robot: Robot, count: int, tests: int) -> dict[str, float]:
    """Per method, the median error of the acceleration, as a share of the acceleration's size."""
    random = np.random.default_rng(0)
    true = Robot(flawed(robot.model, Scene(mass_error=0.25), random))
    q, v, a = _states(robot, count, random)
    tau = np.array([true.inverse_dynamics(*state) for state in zip(q, v, a, strict=True)])
    tau += _NOISE * tau.std(axis=0) * random.standard_normal(tau.shape)
    identified = fit_robot(robot, Samples(robot.joint_names, q, v, a, tau, 0.0, 0)).robot
    inverse = gaussian_process(np.hstack([q, v, a]), tau)
    direct = gaussian_process(np.hstack([q, v, tau]), a)

    def probed(model: Callable[..., Array]) -> Callable[..., Array]:
        return lambda q, v, tau: probe_dynamics(model, q, v, least_inertia=1e-5).acceleration(tau)

    methods: dict[str, Callable[..., Array]] = {
        "declared model": robot.forward_dynamics,
        "identified model, probed": probed(identified.inverse_dynamics),
        "process for torque, probed": probed(lambda *state: inverse(np.concatenate(state))),
        "process for acceleration": lambda *given: direct(np.concatenate(given)),
    }
    q, v, a = _states(robot, tests, random)
    cases = [(*s[:2], true.inverse_dynamics(*s)) for s in zip(q, v, a, strict=True)]
    return {
        name: float(
            np.median(
                np.linalg.norm([method(*c) for c in cases] - a, axis=1) / np.linalg.norm(a, axis=1)
            )
        )
        for name, method in methods.items()
    }


def run(count: int = 1000, tests: int = 100) -> bool:
    print(f"Median error of the acceleration at {tests} new states, after {count} noisy samples")
    card = Scorecard()
    with Progress("learning", len(ARMS)) as progress:
        for name, file in ARMS.items():
            errors = compare(load_arm(file), count, tests)
            progress.say(f"{name}, with each link's mass 25 % off:")
            for method, error in errors.items():
                card.note(method, f"{error:.1%}")
            declared, identified, *_ = errors.values()
            card.check(
                "identified over declared",
                f"{identified / declared:.4f}",
                "0.2 or less",
                identified <= 0.2 * declared,
            )
            progress.advance()
    return card.passed
