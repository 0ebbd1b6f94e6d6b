# Balance. With `--mount floor`, a mechanism that has no `stance` section is laid over this one.
# The world starts between the soles. Move the body by the goals of `centre` and `pelvis`.
stance: {friction: 0.6, margin: 5 mm, load: [1, 1]}
coordinates:
  centre: {type: CenterOfMass, goal: [0, 0, 0.95], goal_speed: 0.15 m/s}
  pelvis: {type: FrameOrientation, frame: pelvis, reference: world, goal: [0, 0, 0], goal_speed: 0.5 rad/s}
  # These do nothing while a foot is planted. With its `load` at 0, they carry it to its goal.
  l_foot: {type: FramePoint, frame: l_foot, reference: world, goal: start, goal_speed: 0.15 m/s}
  r_foot: {type: FramePoint, frame: r_foot, reference: world, goal: start, goal_speed: 0.15 m/s}
  l_sole: {type: FrameOrientation, frame: l_foot, reference: world, goal: start}
  r_sole: {type: FrameOrientation, frame: r_foot, reference: world, goal: start}
  feet: {type: Stack, coordinates: [l_foot, r_foot]}
  soles: {type: Stack, coordinates: [l_sole, r_sole]}
components:
  # More damping rings on legs whose gears have 10,000 N m/rad and 0.1 deg of backlash.
  centre_spring: {type: LinearSpring, coordinate: centre, stiffness: [2500 N/m, 2500 N/m, 8000 N/m]}
  centre_damper: {type: LinearDamper, coordinate: centre, damping: [800 N*s/m, 800 N*s/m, 1300 N*s/m]}
  pelvis_spring: {type: LinearSpring, coordinate: pelvis, stiffness: [800, 800, 250]}
  pelvis_damper: {type: LinearDamper, coordinate: pelvis, damping: [30, 30, 12]}
  feet_spring: {type: LinearSpring, coordinate: feet, stiffness: 1500 N/m}
  feet_damper: {type: LinearDamper, coordinate: feet, damping: 100 N*s/m}
  soles_spring: {type: LinearSpring, coordinate: soles, stiffness: 50 N*m/rad}
  soles_damper: {type: LinearDamper, coordinate: soles, damping: 3 N*m*s/rad}
