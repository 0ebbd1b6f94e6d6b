"""The floor of `gems bench loop`: the two nodes' messages, with nothing computed between them."""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from gems_control.nodes import topics
from gems_control.nodes.common.loop import Inbox, LoopNode, Waiter, run
from gems_control.serialization.cdr import CommandWriter, JointStateWriter, stamp_of
from gems_description.urdf_reader import parse_urdf


class Relay(LoopNode):
    """Stands in for vmc or, with ``gate``, for the gate. Its NaN commands leave the plant holding."""

    def prepare(self) -> None:
        self._names = [joint.name for joint in parse_urdf(self.wait_for_description()).actuated]
        self._is_gate = self.flag("gate", "Relay requests, rather than states")

    def loop(self) -> None:
        states = Inbox(self, JointState, topics.STATES)
        if not self._is_gate:
            request = JointStateWriter(self._names, effort_only=True)
            waiter = Waiter(self, states)
            publish = self.create_publisher(JointState, topics.REQUESTS, topics.OFFERED).publish
            while not self.closing:
                waiter.wait(0.05)
                if taken := states.take():
                    publish(request.serialize(stamp_of(taken[0])))
            return
        requests = Inbox(self, JointState, topics.REQUESTS)
        command = CommandWriter(len(self._names))
        command.data[:] = np.nan
        waiter = Waiter(self, states, requests)
        publish = self.create_publisher(Float64MultiArray, topics.COMMANDS, topics.OFFERED).publish
        while not self.closing:
            waiter.wait(0.05)
            states.take()
            if taken := requests.take():
                stamp = stamp_of(taken[0])
                publish(command.serialize(stamp, stamp))


if __name__ == "__main__":
    run("relay", lambda: Relay("relay"))
