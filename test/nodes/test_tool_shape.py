"""A tool that only the safety file declares, through the real nodes."""

import pytest
from support import ROOT

from gems_control.cli.main import main
from gems_control.geometry.solids import geometry_of
from gems_control.identification.tracking import with_held_shapes

ROBOT = f"""urdf: {ROOT / "test/cases/arm.urdf"}
drives: {{"*": {{reflected_inertia: 0.06}}}}
ready: {{joint2: -0.6, joint3: 1.2}}
"""
MECHANISM = """coordinates: {tool: {type: FramePoint, frame: link4, goal: start, goal_speed: 0.1}}
components:
  weight: {type: GravityCompensation}
  pull: {type: TanhSpring, coordinate: tool, stiffness: 500, max_force: 10}
  damp: {type: LinearDamper, coordinate: tool, damping: 30}
"""


def test_its_shape_rests_on_a_table_and_is_known_to_identification(start, write, tmp_path):
    write(MECHANISM, "mechanism.yaml")
    write("points: {tool: {frame: link4, shape: {radius: 5 cm}}}", "safety.yaml")
    scene = write("obstacles: {table: {position: [0.4, 0, 0.25], box: [0.4, 0.4, 0.1]}}")
    arm = start(robot=str(write(ROBOT, "arm.yaml")), scene=str(scene))
    arm.log.run(2.5)
    arm.client.send_goal("tool", [0.41, 0, 0.28])
    arm.log.run(2)
    assert arm.robot.frame_position(arm.log.q, "link4")[2] == pytest.approx(0.35, abs=0.003)
    solids = geometry_of(with_held_shapes(arm.client, arm.robot).model).solids
    assert [solid.radius for solid in solids if solid.link == "link4"] == [0.05]

    dump = ["-o", str(tmp_path / "dump.yaml"), "--namespace", arm.system.plan.namespace]
    codes = [main(["param", "dump", node, *dump]) for node in ("safety", "safety", "vmc")]
    assert codes == [0, 0, 2]  # A dump replaces only one of the same node.
    assert main(["check", "--robot", str(tmp_path / "arm.yaml"), "--safety", dump[1]]) == 0
