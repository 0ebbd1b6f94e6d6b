import numpy as np
import pytest
from support import ROOT, altered

from gems_control import Robot
from gems_control.commissioning.signs import SignProbe
from gems_control.safety import Gate, Limits
from gems_control.simulation.rig import FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_control.simulation.true_drives import DriveEntry
from gems_description.files.document import Section


@pytest.mark.parametrize(
    ("wiring", "found"),
    [([1, 1, 1, 1], [1, 1, 1, 1]), ([1, 1, 1, -1], [1, 1, 1, -1]), ([-1, 1, 1, 1], [-1])],
)
def test_the_probe_finds_a_reversed_joint_that_friction_hides_from_the_gate(wiring, found):
    arm = Robot.from_urdf(ROOT / "test/cases/arm.urdf")
    drive = {"coulomb_friction": 0.3, "reflected_inertia": 0.05}
    limits = altered(Limits(arm, Section({})), drive)
    probe = SignProbe(limits)
    scene = Scene(mass_error=0.05, drives=(DriveEntry("*", {"stiction": 1.4}),), **FLAWS)
    simulation = Simulation(limits.robot.model, scene)
    rig = Rig(simulation, lambda q, v, dt: arm.gravity_torque(q), Gate(limits, auto_start=True))
    rig.gate_end.on_command = lambda torque: simulation.command(wiring * torque)
    rig.run(0.5)
    assert rig.gate.state == "running"
    rig.law = probe
    rig.run(5, lambda: probe.done or not rig.gate.running)
    signs = list(probe.signs.values())
    if not rig.gate.running:  # Once it has come loose, the gate may be the first to see it run.
        assert rig.gate.cause.startswith(f"wiring: {arm.joint_names[len(signs)]} moves against")
        signs.append(-1)
    assert signs == found
    assert np.abs(rig.q - arm.ready_pose).max() < 0.03
