"""Train a small network on scripted demonstrations, to hover over a cube: python imitate.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor

from gems_control.learning import make_env

HERE = Path(__file__).parent
ABOVE = np.array([0, 0, 0.08])


def miss(observation):
    return observation["cube"] + ABOVE - observation["position"]


def hovering_env(scene=HERE / "cube.yaml", **robot):
    return make_env(
        rate=15,
        action="position",
        observe={"cube": lambda session: session.truth.position("cube")},
        done=lambda session, observation: np.linalg.norm(miss(observation)) < 0.015,
        seconds=5,
        scene=scene,
        safety=HERE / "table_safety.yaml",
        **robot,
    )


def features(observation):
    return 10 * np.concatenate([observation["cube"], observation["position"]])


def episode(env, policy, seed):
    """Returns what was seen and done, and whether the goal was reached."""
    observation, _ = env.reset(seed=seed)
    steps = []
    ended = too_long = False
    while not (ended or too_long):
        steps.append((features(observation), policy(observation)))
        observation, _, ended, too_long, info = env.step([*steps[-1][1], 1.0])
    return steps, ended and info["gate"] != "stopped"


def trained(env, demonstrations=8):
    def teacher(observation):
        return np.clip(12 * miss(observation), -1, 1)

    steps = [step for seed in range(demonstrations) for step in episode(env, teacher, seed)[0]]
    network = MLPRegressor(
        hidden_layer_sizes=32,
        activation="tanh",
        solver="lbfgs",
        alpha=0.01,
        tol=1e-3,
        max_iter=5000,
        random_state=0,
    )
    network.fit(*zip(*steps, strict=True))
    return lambda observation: network.predict([features(observation)])[0]


if __name__ == "__main__":
    with hovering_env(robot=Path(sys.argv[1], "robot.yaml")) as env:
        policy = trained(env)
        print(sum(episode(env, policy, seed)[1] for seed in range(100, 105)), "of 5 reached")
