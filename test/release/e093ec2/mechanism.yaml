coordinates:
  place: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  spring: {type: LinearSpring, coordinate: place, stiffness: 200}
  damper: {type: LinearDamper, coordinate: place, damping: 30}
