"""A client of ros2_control's controller manager. Its messages come only with a ROS installation."""

import importlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python

from gems_control.bringup.handover import Controller, Switch
from gems_control.nodes.common.loop import LoopNode
from gems_description.errors import GemsError

_MANAGER = "controller_manager"
_STRICT = 2  # The default differs between ROS releases.
_SWITCH_TIMEOUT = 5  # s
_ANSWER_TIMEOUT = 10.0  # s
_CLOSING_TIMEOUT = 1.0  # s, as the manager may be ending too


class Manager:
    """The manager in a node's namespace. Calls block, and raise `GemsError` if they fail."""

    def __init__(self, node: LoopNode) -> None:
        self._node = node
        self._services = importlib.import_module("controller_manager_msgs.srv")
        self._clients: dict[str, Any] = {}

    def wait_until_up(self, timeout: float = float("inf")) -> None:
        """Wait for the services, which appear once the hardware has loaded."""
        deadline = time.monotonic() + timeout
        # Both clients are made now, so that handing back need not wait for discovery.
        listing = self._client(self._services.ListControllers, f"{_MANAGER}/list_controllers")
        switching = self._client(self._services.SwitchController, f"{_MANAGER}/switch_controller")

        def is_up() -> bool:
            if time.monotonic() > deadline:
                raise GemsError(f"the controller manager did not come up in {timeout:g} s")
            return bool(listing.service_is_ready() and switching.service_is_ready())

        self._node.wait_for(self._node.resolve_service_name(_MANAGER), is_up)

    def controllers(self) -> list[Controller]:
        listed = self._call("ListControllers", "list_controllers").controller
        return [Controller(c.name, c.state, tuple(c.claimed_interfaces), c.type) for c in listed]

    def command_interfaces(self) -> set[str]:
        """Those that the hardware offers, such as ``joint1/effort``."""
        answer = self._call("ListHardwareInterfaces", "list_hardware_interfaces")
        return {interface.name for interface in answer.command_interfaces}

    def configure(self, names: Sequence[str], controllers_file: str) -> list[str]:
        """Load and configure those of `names` that are not, and return the ones that were loaded."""
        declared = yaml.safe_load(Path(controllers_file).read_text())[f"/**/{_MANAGER}"]
        states = {controller.name: controller.state for controller in self.controllers()}
        loaded = [name for name in names if name not in states]
        for name in loaded:
            settings = {
                f"{name}.type": declared["ros__parameters"][name]["type"],
                f"{name}.params_file": [controllers_file],
            }
            self.set_parameters(_MANAGER, settings)
            if not self._call("LoadController", "load_controller", name=name).ok:
                raise GemsError(
                    f"the controller manager could not load {name}, a {settings[f'{name}.type']}; "
                    "see its log. On another host, load it there"
                )
        for name in (name for name in names if states.get(name, "unconfigured") == "unconfigured"):
            if not self._call("ConfigureController", "configure_controller", name=name).ok:
                raise GemsError(f"the controller manager could not configure {name}; see its log")
        return loaded

    def unload(self, name: str) -> None:
        self._call("UnloadController", "unload_controller", name=name)

    def begin_switch(self, switch: Switch) -> Any:
        """Ask for a switch, which takes place in the manager's next cycle. Returns the future."""
        # Outside that cycle, the manager would run neither controller while it switches.
        request = self._services.SwitchController.Request(
            activate_controllers=list(switch.activate),
            deactivate_controllers=list(switch.deactivate),
            strictness=_STRICT,
            activate_asap=True,
        )
        request.timeout.sec = _SWITCH_TIMEOUT
        return self._begin(
            self._services.SwitchController, f"{_MANAGER}/switch_controller", request
        )

    def finish_switch(self, switch: Switch, future: Any) -> None:
        answer = self._finish(future, f"{_MANAGER}/switch_controller")
        if not answer.ok:
            wanted = ", ".join(switch.activate) or "no controller"
            cause = getattr(answer, "message", "") or "see its log"  # Early Jazzy gives none.
            raise GemsError(f"the controller manager refused to switch to {wanted}: {cause}")

    def switch(self, switch: Switch) -> None:
        if switch:
            self.finish_switch(switch, self.begin_switch(switch))

    def parameter(self, node: str, name: str) -> Any:
        """A parameter of the manager or of a controller, or None if there is no such one."""
        service = f"{node}/get_parameters"
        future = self._begin(GetParameters, service, GetParameters.Request(names=[name]))
        values = self._finish(future, service).values
        return parameter_value_to_python(values[0]) if values else None

    def set_parameters(self, node: str, values: dict[str, Any]) -> None:
        service = f"{node}/set_parameters_atomically"
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        result = self._finish(
            self._begin(SetParametersAtomically, service, request), service
        ).result
        if not result.successful:
            raise GemsError(f"{node} refused {' and '.join(values)}: {result.reason}")

    def _call(self, type_name: str, service: str, **fields: object) -> Any:
        kind = getattr(self._services, type_name)
        service = f"{_MANAGER}/{service}"
        return self._finish(self._begin(kind, service, kind.Request(**fields)), service)

    def _client(self, kind: Any, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        return self._clients[service]

    def _begin(self, kind: Any, service: str, request: Any) -> Any:
        client = self._client(kind, service)
        if not client.wait_for_service(self._timeout):
            raise GemsError(f"the service {service} is not there")
        return client.call_async(request)

    def _finish(self, future: Any, service: str) -> Any:
        started = time.monotonic()
        while not future.done():
            if time.monotonic() - started > self._timeout:
                raise GemsError(f"no answer from {service} in {self._timeout:g} s")
            self._node.executor_beside.spin_once(timeout_sec=0.05)
        return future.result()

    @property
    def _timeout(self) -> float:
        return _CLOSING_TIMEOUT if self._node.closing else _ANSWER_TIMEOUT
