# The FR3's hand is a spring and damper in position and orientation, over a weak posture.
version: 1
coordinates:
  tool: {type: FramePoint, frame: fr3_hand_tcp, goal: start, goal_speed: 0.25 m/s}
  tool_turn: {type: FrameOrientation, frame: fr3_hand_tcp, goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}  # The gate takes off what the firmware adds.
  pull: {type: TanhSpring, coordinate: tool, stiffness: 1400 N/m, max_force: 16 N}
  calm: {type: LinearDamper, coordinate: tool, damping: 65 N*s/m}
  aim: {type: TanhSpring, coordinate: tool_turn, stiffness: 28 N*m/rad, max_force: 3.6 N*m}
  steady: {type: LinearDamper, coordinate: tool_turn, damping: 1.7 N*m*s/rad}
  stay: {type: LinearSpring, coordinate: posture, stiffness: [0.4, 0.4, 0.4, 0.8, 0.2, 0.2, 0.05]}
  settle: {type: LinearDamper, coordinate: posture, damping: [2.8, 7, 4.6, 4.5, 0.2, 0.2, 0.05]}
