"""Modules that have moved since a release. Importing the old path gives the module at the new one."""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "gems_control.cdr": "gems_control.serialization.cdr",
    "gems_control.compiled": "gems_control.kernels.compiled",
    "gems_control.dynamics.base_estimate": "gems_control.legs.base_estimate",
    "gems_control.dynamics.small_matrices": "gems_control.kernels.small_matrices",
    "gems_control.figures": "gems_control.reporting.figures",
    "gems_control.launch_arguments": "gems_control.bringup.launch_arguments",
    "gems_control.nodes.gate_loop": "gems_control.nodes.links",
    "gems_control.plots": "gems_control.reporting.plots",
    "gems_control.processes": "gems_control.bringup.processes",
    "gems_control.progress": "gems_control.reporting.progress",
    "gems_control.scorecard": "gems_control.reporting.scorecard",
    "gems_control.transport": "gems_control.bringup.transport",
    "gems_control.viewer.charts": "gems_control.viewer.status",
    "gems_control.vmc.stance": "gems_control.legs.stance",
    "gems_control.vmc.standing": "gems_control.legs.standing",
    "gems_description.document": "gems_description.files.document",
    "gems_description.quantities": "gems_description.files.quantities",
    "gems_description.yaml_reader": "gems_description.files.yaml_reader",
}


class AliasFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves the old paths in `MOVED` to Python's import system."""

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(fullname, self) if fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever stands in sys.modules once the loader is done.
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
