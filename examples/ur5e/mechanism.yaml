# The UR5e's flange is a spring and damper in position and orientation.
version: 1
loop: {delay: 3 ms}
coordinates:
  tool: {type: FramePoint, frame: tool0, goal: start, goal_speed: 0.25 m/s}
  tool_turn: {type: FrameOrientation, frame: tool0, goal: start}
  joints: {type: Joints}
components:
  weight: {type: GravityCompensation}  # The gate takes off what the firmware adds.
  pull: {type: TanhSpring, coordinate: tool, stiffness: 2000 N/m, max_force: 30 N}
  calm: {type: LinearDamper, coordinate: tool, damping: 100 N*s/m}
  aim: {type: TanhSpring, coordinate: tool_turn, stiffness: 26 N*m/rad, max_force: 8 N*m}
  steady: {type: LinearDamper, coordinate: tool_turn, damping: 1.7 N*m*s/rad}
  # Six joints leave no motion free, but near a singular pose the tool's dampers miss one.
  settle: {type: LinearDamper, coordinate: joints, damping: [4.8, 10, 4.1, 0.24, 0.17, 0.14]}
