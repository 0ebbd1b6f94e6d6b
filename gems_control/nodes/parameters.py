"""A file's settings as live ROS parameters: typed as people type them, read back in SI."""

import array
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from gems_control.nodes.endpoints import parameter_overrides
from gems_control.runtime.tuning import Proposal
from gems_control.vmc.parameters import Form, Parameter
from gems_description.errors import GemsError, InputError, unknown
from gems_description.files.document import FORMAT_VERSION, NODE_PARAMETERS, Section, flatten, nest
from gems_description.files.yaml_reader import read_yaml

FIXED = "fixed by the file"


def plain(value: Any) -> Any:
    return list(value) if isinstance(value, array.array | tuple) else value


def mechanism_text(parameters: Mapping[str, Any]) -> str:
    """vmc's parameters as a mechanism file."""
    own = {k: plain(v) for k, v in parameters.items() if k.partition(".")[0] not in NODE_PARAMETERS}
    return yaml.safe_dump(
        {"version": FORMAT_VERSION} | nest(own), default_flow_style=None, sort_keys=False
    )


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


def document_with_overrides(node: Node, document: Section) -> Section:
    """A file, with the node's start-up parameters laid over it. Call after declaring the node's own."""
    check_parameter_files(node)
    overrides = {}
    for name, value in parameter_overrides(node).items():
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
    """Sends each change through `propose`, which returns a `Proposal` or raises with the reason."""

    def __init__(self, node: Node, propose: Callable[[dict[str, Any]], Proposal]) -> None:
        self._node = node
        self._propose = propose
        self._names: set[str] = set()
        self._outcome: Callable[[], None] | GemsError | None = None
        self.writing = False
        node.add_pre_set_parameters_callback(self._convert)
        node.add_on_set_parameters_callback(self._decide)

    def declare(
        self, values: Mapping[str, Any], descriptors: Mapping[str, ParameterDescriptor]
    ) -> None:
        """Replace all parameters with these."""
        self.writing = True
        for name in self._names:
            self._node.undeclare_parameter(name)
        self._names = set(values)
        for name, value in values.items():
            self._node.declare_parameter(name, value, descriptors[name], ignore_override=True)
        self.writing = False

    def record(self, values: Mapping[str, Any]) -> None:
        """Show values that are already in effect."""
        self.writing = True
        self._node.set_parameters(
            [RosParameter(name, value=value) for name, value in values.items()]
        )
        self.writing = False

    def _convert(self, parameters: list[Any]) -> list[Any]:
        own = {p.name: plain(p.value) for p in parameters if p.name in self._names}
        self._outcome = None
        if self.writing or not own:
            return parameters
        try:
            values, self._outcome = self._propose(own)
        except GemsError as error:
            # As text it passes rclpy's own range check, so that `_decide` can give the real reason.
            values = dict.fromkeys(own, "")
            self._outcome = error
        return [
            RosParameter(p.name, value=values[p.name]) if p.name in values else p
            for p in parameters
        ]

    def _decide(self, parameters: list[Any]) -> SetParametersResult:
        outcome = self._outcome
        self._outcome = None
        try:
            if isinstance(outcome, GemsError):
                raise outcome
            if outcome:
                outcome()
            elif not self.writing and any(
                p.name == "use_sim_time" and p.value != self._node.get_parameter(p.name).value
                for p in parameters
            ):
                raise InputError("use_sim_time is fixed at start")
        except GemsError as error:
            self._node.get_logger().warning(f"refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
