# The left hand drags a virtual 5 kg cart along a rail, and coasts on with it when let go.
coordinates:
  hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06]}
  travel: {type: VirtualState, size: 1}
  cart: {type: Rail, coordinate: travel, origin: [0.21, 0.31, -0.05], direction: [1, 0, 1]}
  tow: {type: Difference, coordinates: [hand, cart]}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  mass: {type: PointMass, coordinate: cart, mass: 5 kg}
  ends: {type: LimitSpring, coordinate: travel, stiffness: 2000 N/m, lower: 0, upper: 35 cm}
  rolling: {type: LinearDamper, coordinate: travel, damping: 10 N*s/m}
  hitch: {type: LinearSpring, coordinate: tow, stiffness: 1500 N/m}
  cushion: {type: LinearDamper, coordinate: tow, damping: 50 N*s/m}
  stay: {type: LinearSpring, coordinate: posture, stiffness: {default: 40, "trunk_*": 3000, "l_shoulder_*": 0.2, l_elbow: 0}}
  settle: {type: LinearDamper, coordinate: posture, damping: {default: 2, "trunk_*": 150, "l_shoulder_*": 0.3, l_elbow: 0.1}}
