# The GEMs body, at its 96.2 kg operating point. The URDF is generated from this file.
# Figures are from Plone Mraz's GEMs specification (CC-BY-4.0), except those marked "assumed".
# x is forward, y left, z up. At zero the robot stands upright with its arms down.
version: 1
name: gems
mass: 96.2 kg
connector_mass: 1 g  # each shapeless link between two axes of one joint, on top of `mass`

# What `gems urdf --check` holds the written model to.
expected: {actuated_joints: 31, trunk_segments: 3, segments: 17, reach: 0.66 m, height: 1.65 m}

drives:
  large: &large
    reflected_inertia: 0.07 kg*m^2      # one shoulder module; assumed for all large joints
    torque_constant: 3.3 N*m/A          # one leg module, at its output; assumed for the others
    resistance: 0.12 ohm                # line to line; likewise
    continuous_torque: 33.333333 %      # of peak, where a joint gives none; assumed
    coulomb_friction: 0.5 %             # of peak; assumed
    viscous_friction: 0.05 N*m*s/rad    # assumed
  small:
    <<: *large
    reflected_inertia: 0.02 kg*m^2      # assumed

# `range` is the mechanical travel, `soft` the working range within it, `ready` the starting
# angle (ours: the zero pose is singular and touches itself). Limbs are given for the left side.
# A joint that several segments share is given for all of them together.
# The legs' `continuous_torque` is that of the modules in later revisions of the design.
joints:
  trunk_yaw:      {axis: z, range: [-90 deg, 90 deg], soft: [-45 deg, 45 deg], torque: 71 N*m, speed: 12 rad/s, drive: large}
  trunk_pitch:    {axis: y, range: [-30 deg, 60 deg], torque: 167 N*m, speed: 8 rad/s, drive: large}
  trunk_roll:     {axis: x, range: [-45 deg, 45 deg], soft: [-30 deg, 30 deg], torque: 91 N*m, speed: 18 rad/s, drive: large}
  neck_yaw:       {axis: z, range: [-75 deg, 75 deg], torque: 15 N*m, speed: 5.4 rad/s, drive: small}
  neck_pitch:     {axis: y, range: [-40 deg, 40 deg], torque: 15 N*m, speed: 5.4 rad/s, drive: small}
  shoulder_pitch: {axis: y, range: [-180 deg, 70 deg], soft: [-180 deg, 60 deg], torque: 104 N*m, speed: 14 rad/s, drive: large, ready: 5 deg}
  shoulder_roll:  {axis: x, range: [-40 deg, 180 deg], soft: [-20 deg, 180 deg], torque: 80 N*m, speed: 14 rad/s, drive: large, ready: 15 deg}
  shoulder_yaw:   {axis: z, range: [-90 deg, 90 deg], torque: 60 N*m, speed: 14 rad/s, drive: large}
  elbow:          {axis: y, range: [-150 deg, 50 deg], soft: [-150 deg, 0 deg], torque: 50 N*m, speed: 14 rad/s, drive: large, ready: -55 deg}
  wrist_yaw:      {axis: z, range: [-90 deg, 90 deg], torque: 20 N*m, speed: 5.4 rad/s, drive: small}
  wrist_pitch:    {axis: y, range: [-70 deg, 70 deg], torque: 20 N*m, speed: 5.4 rad/s, drive: small}
  wrist_roll:     {axis: x, range: [-90 deg, 90 deg], torque: 20 N*m, speed: 5.4 rad/s, drive: small}
  hip_roll:       {axis: x, range: [-30 deg, 45 deg], torque: 118 N*m, continuous_torque: 100 N*m, speed: 12 rad/s, drive: large}
  hip_pitch:      {axis: y, range: [-120 deg, 90 deg], soft: [-120 deg, 30 deg], torque: 170 N*m, continuous_torque: 100 N*m, speed: 9 rad/s, drive: large, ready: -15 deg}
  hip_yaw:        {axis: z, range: [-45 deg, 45 deg], torque: 60 N*m, continuous_torque: 25 N*m, speed: 12 rad/s, drive: large}
  knee:           {axis: y, range: [-60 deg, 140 deg], soft: [0 deg, 140 deg], torque: 170 N*m, continuous_torque: 110 N*m, speed: 14 rad/s, drive: large, ready: 30 deg}
  ankle_pitch:    {axis: y, range: [-30 deg, 50 deg], torque: 135 N*m, continuous_torque: 85 N*m, speed: 13 rad/s, drive: large, ready: -15 deg}
  ankle_roll:     {axis: x, range: [-20 deg, 20 deg], torque: 52 N*m, continuous_torque: 25 N*m, speed: 12 rad/s, drive: large}

# Uniform solids, so masses and inertias are estimates. Each starts at its joints and hangs down,
# unless it `rises`. It sits at the far end of its parent; one that rises from a hanging parent
# sits at that parent's origin. `box` is x, y, z; `cylinder` is radius, length. `spacing` makes a
# left and a right one. Colours are red, green, blue; a right limb swaps red and blue.
segments:
  pelvis:         {share: 0.142, box: [0.17 m, 0.28 m, 0.15 m], colour: [0.35, 0.35, 0.37]}
  # The trunk's 35.5 % is split 11 : 11 : 21, by height.
  spine_lumbar:   {parent: pelvis, rises: true, joints: [trunk_yaw, trunk_pitch, trunk_roll], share: 0.090813953488, box: [0.20 m, 0.32 m, 0.11 m], colour: [0.62, 0.62, 0.64]}
  spine_thoracic: {parent: spine_lumbar, rises: true, joints: [trunk_yaw, trunk_pitch, trunk_roll], share: 0.090813953488, box: [0.20 m, 0.32 m, 0.11 m], colour: [0.50, 0.50, 0.52]}
  torso:          {parent: spine_thoracic, rises: true, joints: [trunk_yaw, trunk_pitch, trunk_roll], share: 0.173372093024, box: [0.20 m, 0.32 m, 0.21 m], colour: [0.62, 0.62, 0.64], sensor: imu}
  head:           {parent: torso, rises: true, joints: [neck_yaw, neck_pitch], share: 0.081, box: [0.18 m, 0.15 m, 0.21 m], colour: [0.80, 0.80, 0.82]}
  upper_arm:      {parent: torso, spacing: 0.38 m, joints: [shoulder_pitch, shoulder_roll, shoulder_yaw], share: 0.028, cylinder: [0.045 m, 0.30 m], colour: [0.98, 0.65, 0.30]}
  forearm:        {parent: upper_arm, joints: [elbow], share: 0.016, cylinder: [0.038 m, 0.25 m], colour: [0.82, 0.42, 0.10]}
  hand:           {parent: forearm, joints: [wrist_yaw, wrist_pitch, wrist_roll], share: 0.006, box: [0.085 m, 0.04 m, 0.11 m], colour: [0.98, 0.65, 0.30]}
  thigh:          {parent: pelvis, spacing: 0.18 m, joints: [hip_roll, hip_pitch, hip_yaw], share: 0.100, cylinder: [0.058 m, 0.40 m], colour: [0.98, 0.65, 0.30]}
  shank:          {parent: thigh, joints: [knee], share: 0.0465, cylinder: [0.047 m, 0.40 m], colour: [0.82, 0.42, 0.10]}
  foot:           {parent: shank, joints: [ankle_pitch, ankle_roll], share: 0.0145, box: [0.25 m, 0.095 m, 0.066 m], colour: [0.98, 0.65, 0.30], sensor: force_torque}
