"""What `gems up` and the launch files check before they start anything.

Run as `plan_launch`, it also plans for `ros2 launch`, whose own Python cannot.
"""

import dataclasses
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier
from std_msgs.msg import String

from gems_control.bringup import Plan, Setup, checked_namespace, plan
from gems_control.bringup.compiling import compile_once
from gems_control.bringup.installation import check_installation
from gems_control.bringup.launch_arguments import setup_from_arguments
from gems_control.bringup.locks import SIMULATOR, lock_role
from gems_control.bringup.transport import VARIABLES, keep_discovery_local, without_shared_memory
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.client.lookout import Verdict, lookout
from gems_control.nodes.common import rivals
from gems_control.nodes.common.endpoints import Inbox

_REMINDER = 10.0  # s between messages while waiting


def running_description(setup: Setup) -> str:
    """The running robot's URDF if `setup` needs it, else nothing. It waits for the robot."""
    if not setup.needs_running_description:
        return ""
    with Client(checked_namespace(setup.namespace)) as client:
        inbox = Inbox(client.node, String, topics.DESCRIPTION, topics.LATCHED)
        remind_at = time.monotonic() + rivals.discovery_time()
        while not (description := inbox.take_decoded()):
            client.turn(0.05)
            if time.monotonic() > remind_at:
                remind_at += _REMINDER
                topic = inbox.subscription.topic_name
                print(f"gems: waiting for {topic}; is the robot up?", file=sys.stderr, flush=True)
        return str(description.data)


def preflight(
    setup: Setup, planned: Plan, verdict: Verdict, meanwhile: Callable[[], None] = lambda: None
) -> None:
    """Check the installation and the namespace, and compile the kernels if that is still to do.

    `meanwhile` is called once the installation is sound, while the lookout still listens.

    Raises:
        GemsError: If a dependency is amiss, or another gate or plant is in the namespace.
    """
    brings_plant = setup.plant != "external"
    if brings_plant:
        lock_role(SIMULATOR, planned.namespace).close()
    check_installation()
    compile_once(setup.mount)
    meanwhile()
    verdict(brings_plant, planned.simulated)


def main() -> int:
    """Arguments: the plant, the launch arguments as JSON, and the folder for ``plan.json``."""
    plant, values, folder = sys.argv[1:]
    setup = setup_from_arguments(plant, json.loads(values))
    planned = plan(setup, Path(folder), running_description(setup))
    if planned.simulated and not setup.network:
        planned.warnings.extend(keep_discovery_local())
    with lookout(planned.namespace) as verdict:
        preflight(setup, planned, verdict)
    if "fastrtps" in get_rmw_implementation_identifier():
        os.environ.update(without_shared_memory(os.environ))
    result = {
        "plan": dataclasses.asdict(planned),
        "environment": {name: os.environ.get(name) for name in VARIABLES},
        "gui": setup.gui,
    }
    (Path(folder) / "plan.json").write_text(json.dumps(result))
    return 0
