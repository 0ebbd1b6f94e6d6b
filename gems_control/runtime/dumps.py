"""vmc's parameters, written back as a mechanism file."""

import array
from collections.abc import Mapping
from typing import Any

import yaml

from gems_description.files.document import FORMAT_VERSION, NODE_PARAMETERS, nest


def plain(value: Any) -> Any:
    return list(value) if isinstance(value, array.array | tuple) else value


def mechanism_text(parameters: Mapping[str, Any]) -> str:
    """vmc's parameters as a mechanism file."""
    own = {k: plain(v) for k, v in parameters.items() if k.partition(".")[0] not in NODE_PARAMETERS}
    return yaml.safe_dump(
        {"version": FORMAT_VERSION} | nest(own), default_flow_style=None, sort_keys=False
    )
