# The head clicks into a notch every 15 degrees.
plugins: [detents.py]
coordinates:
  neck: {type: Joints, names: neck_yaw}
  joints: {type: Joints}
components:
  weight: {type: GravityCompensation}
  clicks: {type: Detents, coordinate: neck, depth: 0.05 J, spacing: 15 deg}
  calm: {type: LinearDamper, coordinate: joints, damping: 0.5}
