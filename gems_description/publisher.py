"""The `description` node: publishes the URDF, latched, on ``robot_description``."""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import signal
import sys

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from gems_description.errors import GemsError
from gems_description.files.quantities import to_si
from gems_description.generate import generate_urdf, load_urdf
from gems_description.identification import identified
from gems_description.signals import end_at_once, on_ending, wait_while_held

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _publish(node: Node) -> None:
    def setting(name: str, description: str) -> str:
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        return str(node.declare_parameter(name, "", descriptor).value)

    urdf = setting("urdf", "URDF or xacro file to publish instead of a generated one")
    body = setting("body", "Body file to generate from; GEMs if empty")
    mass = setting("mass", "Total mass [kg]; the body file's if empty")
    text = load_urdf(urdf) if urdf else generate_urdf(body, to_si(mass, "kg") if mass else None)
    text = identified(text, setting("identification", "File from gems identify, laid over it"))
    node.create_publisher(String, "robot_description", LATCHED).publish(String(data=text))


def main() -> int:
    """Run the node until it is interrupted."""
    end_at_once()
    wait_while_held()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node("gems_description")
    endings: list[bool] = []
    on_ending(lambda: endings.append(True))
    try:
        _publish(node)
    except GemsError as error:
        print(f"description: {error}", file=sys.stderr)
        return 2
    while not endings:
        rclpy.spin_once(node, timeout_sec=0.2)
    # Launch repeats a terminal's Ctrl-C, which would kill Python as it exits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    node.destroy_node()
    rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
