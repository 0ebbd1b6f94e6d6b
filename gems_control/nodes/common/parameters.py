"""A file's settings as live ROS parameters: typed as people type them, read back in SI."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter
from rclpy.parameter import parameter_value_to_python

from gems_control.nodes.common.endpoints import parameter_overrides
from gems_control.nodes.common.presence import SENDER, is_sender
from gems_control.runtime.dumps import plain
from gems_control.runtime.tuning import Proposal
from gems_control.vmc.parameters import Form, Parameter
from gems_description.errors import GemsError, InputError, unknown
from gems_description.files.document import NODE_PARAMETERS, Section, flatten, nest
from gems_description.files.yaml_reader import parse_yaml, read_yaml

FIXED = "fixed by the file"
_RETIRED = {"node.witness": "node.restart_marker"}
"""Names that stored dumps hold, and what took their place. They are passed over."""


def describe(parameter: Parameter | None, unit: str = "") -> ParameterDescriptor:
    """The descriptor of a setting, or with None that of a key which only a new file can change."""
    if parameter is None:
        return ParameterDescriptor(description="Fixed by the file", dynamic_typing=True)
    descriptor = ParameterDescriptor(
        description=f"{parameter.description} [{unit}]" if unit else parameter.description,
        additional_constraints=parameter.form.value if parameter.live else FIXED,
        dynamic_typing=True,
    )
    if parameter.form is not Form.FLAG and not isinstance(parameter.default, str):
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(parameter.lower), to_value=float(parameter.upper))
        ]
    return descriptor


def check_parameter_files(node: Node) -> None:
    """Refuse a ``--params-file`` that has nothing for this node, which ROS would pass over in silence."""
    name = node.get_fully_qualified_name()
    for flag, path in zip(sys.argv, sys.argv[1:], strict=False):
        if flag != "--params-file":
            continue
        keys = flatten(Section(read_yaml(Path(path)), path).data)
        targets = {
            "/" + key.partition(".ros__parameters")[0].replace(".", "/").lstrip("/") for key in keys
        }
        patterns = (
            target.replace("/**", "(/\\w+)@").replace("*", "\\w+").replace("@", "*")
            for target in targets
        )
        if not any(re.fullmatch(pattern, name) for pattern in patterns):
            raise InputError(
                f"{path}: it has parameters for {', '.join(sorted(targets))}, but none for {name}"
            )


def _without_retired(node: Node, values: Mapping[str, Any]) -> dict[str, Any]:
    for name, successor in _RETIRED.items():
        if values.get(name):
            node.get_logger().warning(f"{name} has no effect; use {successor}")
    return {name: value for name, value in values.items() if name not in _RETIRED}


def document_with_overrides(node: Node, document: Section) -> Section:
    """A file, with the node's start-up parameters laid over it. Call after declaring the node's own."""
    check_parameter_files(node)
    overrides = {}
    for name, value in _without_retired(node, parameter_overrides(node)).items():
        if name.partition(".")[0] not in NODE_PARAMETERS:
            overrides[name] = plain(value)
        elif name.startswith("node.") and not node.has_parameter(name):
            raise InputError(
                unknown(
                    "parameter", name, (f"node.{n}" for n in node.get_parameters_by_prefix("node"))
                )
            )
    if not overrides:
        return document
    top = Section(nest(overrides), f"parameter overrides of {document.source}")
    return top.laid_over(document)


class LiveParameters:
    """Serves a node's requests to set parameters, in place of rclpy, which takes them one by one.

    A request is one change if it can be. So gains are judged together, and a dump, whose names come in
    the order of the alphabet, means the same as a file. Parameters that were not declared here are
    fixed at start.

    Args:
        node: Whose services these are.
        propose: Checks new values, and raises with the reason if they cannot be used.
        selector: The parameter, if any, whose value decides which others there are.

    Attributes:
        on_change: Called with the names of each change that has been made, and its sender or nothing.
    """

    def __init__(
        self, node: Node, propose: Callable[[dict[str, Any]], Proposal], selector: str = ""
    ) -> None:
        self._node = node
        self._propose = propose
        self._selector = selector
        self._names: set[str] = set()
        self.on_change: Callable[[Collection[str], str], None] = lambda names, sender: None
        answers = {SetParameters: self._set_each, SetParametersAtomically: self._set_all}
        for service in node.services:
            service.callback = answers.get(service.srv_type, service.callback)

    def declare(
        self, values: Mapping[str, Any], descriptors: Mapping[str, ParameterDescriptor]
    ) -> None:
        """Replace all parameters with these."""
        for name in self._names:
            self._node.undeclare_parameter(name)
        self._names = set(values)
        for name, value in values.items():
            self._node.declare_parameter(name, value, descriptors[name], ignore_override=True)

    def record(self, values: Mapping[str, Any]) -> None:
        """Show values that are already in effect."""
        self._node.set_parameters(
            [RosParameter(name, value=values[name]) for name in values if name in self._names]
        )

    def _set_all(self, request: Any, response: Any) -> Any:
        raw, sender = _requested(self._node, request)
        reason = self._change(raw, sender)
        self._log([reason])
        response.result = SetParametersResult(successful=not reason, reason=reason)
        return response

    def _set_each(self, request: Any, response: Any) -> Any:
        raw, sender = _requested(self._node, request)
        reasons = {
            name: self._objection(name, raw.pop(name)) for name in list(raw) if self._fixed(name)
        }
        reasons |= self._change_most(raw, sender)
        self._log(reasons.values())
        for parameter in request.parameters:
            reason = reasons.get(parameter.name, "")
            response.results.append(SetParametersResult(successful=not reason, reason=reason))
        return response

    def _change_most(self, raw: dict[str, Any], sender: str) -> dict[str, str]:
        """Make all of a change or else as much as can be made, and return why not, by name."""
        reason = self._change(raw, sender)
        if not reason or len(raw) == 1:
            return dict.fromkeys(raw, reason)
        if self._selects(raw):
            selection = {self._selector: raw[self._selector]}
            if reason := self._change(selection, sender):  # The others are meant for that one.
                return dict.fromkeys(raw, reason)
            return self._change_most({n: v for n, v in raw.items() if n not in selection}, sender)
        known = {name: value for name, value in raw.items() if name in self._names}
        if strays := {n: self._objection(n, v) for n, v in raw.items() if n not in known}:
            return strays | self._change_most(known, sender)
        waiting = [name for name, value in raw.items() if value != self._value(name)]
        while True:  # One may need another first, as a stiffness needs its damping.
            reasons = {name: self._change({name: raw[name]}, sender) for name in waiting}
            if all(reasons.values()):
                return reasons
            waiting = [name for name in waiting if reasons[name]]

    def _change(self, raw: Mapping[str, Any], sender: str) -> str:
        """Make all of a change, or none of it and return the reason."""
        selects = self._selects(raw)
        own = {}
        try:
            for name, value in raw.items():
                if name in self._names or (selects and not self._fixed(name)):
                    own[name] = self._parsed(name, value)
                elif reason := self._objection(name, value):
                    return reason
            if not own:
                return ""
            values, apply = self._propose(own)
            apply()
        except GemsError as error:
            return str(error)
        self.on_change(values.keys(), sender)
        self.record(values)
        return ""

    def _value(self, name: str) -> Any:
        return plain(self._node.get_parameter_or(name).value)

    def _selects(self, raw: Mapping[str, Any]) -> bool:
        return self._selector in raw and raw[self._selector] != self._value(self._selector)

    def _fixed(self, name: str) -> bool:
        own = name.partition(".")[0] in NODE_PARAMETERS or self._node.has_parameter(name)
        return own and name not in self._names

    def _objection(self, name: str, value: Any) -> str:
        """To a value for a parameter that is not live."""
        if not self._node.has_parameter(name):
            return unknown("parameter", name, self._node.get_parameters_by_prefix(""))
        return "" if value == self._value(name) else f"{name} is fixed at start"

    def _parsed(self, name: str, value: Any) -> Any:
        """`ros2 param` sends a list as a text if it takes the items for mixed, as with 1e-05 and 0.5."""
        if isinstance(value, str) and value.startswith("[") and isinstance(self._value(name), list):
            return parse_yaml(value, name)
        return value

    def _log(self, reasons: Iterable[str]) -> None:
        for reason in dict.fromkeys(filter(None, reasons)):
            self._node.get_logger().warning(f"refused: {reason}")


def _requested(node: Node, request: Any) -> tuple[dict[str, Any], str]:
    """A request's values by name, and its sender or nothing."""
    raw = {each.name: parameter_value_to_python(each.value) for each in request.parameters}
    raw = _without_retired(node, raw)
    return raw, raw.pop(SENDER) if is_sender(raw.get(SENDER)) else ""
