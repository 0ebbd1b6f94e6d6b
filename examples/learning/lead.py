"""One arm follows another, and the leader feels what the follower touches.

Start each with `gems up --robot FOLDER/robot.yaml --namespace NAME`, as leader and follower.
"""

import gems_control
from gems_control.learning import Coupling

if __name__ == "__main__":
    with gems_control.connect("leader") as leader, gems_control.connect("follower") as follower:
        coupling = Coupling(leader, follower, rate=100, delay=0.02)
        print(f"Joined with {coupling.stiffness:.0f} N/m.")
        for _ in leader.ticks(600, 100):
            coupling.step()
