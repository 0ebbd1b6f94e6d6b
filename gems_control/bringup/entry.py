"""The installed executables. A broken installation ends each with one line and exit code 2."""

import functools
import importlib
import sys

from gems_control.bringup.installation import check_numpy_fits_ros, check_ros_release, explain
from gems_control.bringup.process_list import BAD_INPUT
from gems_description.errors import GemsError
from gems_description.signals import INTERRUPTED, end_at_once


def _start(name: str, module: str, *, needs_ros: bool = True) -> int:
    end_at_once(INTERRUPTED)  # Until the program has its own handler.
    try:
        if needs_ros:
            check_ros_release()
        check_numpy_fits_ros()
        return int(importlib.import_module(module).main())
    except Exception as error:
        cause = str(error) if isinstance(error, GemsError) else explain(error)
        if not cause:
            raise
        print(f"{name}: {' '.join(cause.split())}", file=sys.stderr)
        return BAD_INPUT


gems = functools.partial(_start, "gems", "gems_control.cli.main", needs_ros=False)
description = functools.partial(_start, "description", "gems_description.publisher")
vmc = functools.partial(_start, "vmc", "gems_control.nodes.vmc.node")
safety = functools.partial(_start, "safety", "gems_control.nodes.safety.node")
simulator = functools.partial(_start, "simulator", "gems_control.nodes.simulator.node")
grippers = functools.partial(_start, "grippers", "gems_control.nodes.grippers.node")
activate_effort = functools.partial(
    _start, "activate_effort", "gems_control.nodes.controllers.activate"
)
handover = functools.partial(_start, "handover", "gems_control.nodes.controllers.handover")
gazebo_stepper = functools.partial(
    _start, "gazebo_stepper", "gems_control.nodes.simulator.gazebo_stepper"
)
plan_launch = functools.partial(_start, "gems", "gems_control.nodes.client.preflight")
