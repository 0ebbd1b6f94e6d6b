# Limits of the safety gate for GEMs. `gems check --safety FILE` shows what they permit.
# Figures of the drives and the bus are assumed: measure your robot's.
version: 1

# Where a contact's force is reported; every link is guarded without them. Declare what a hand
# holds as its `payload`.
points:
  l_hand: {frame: l_hand, offset: [0, 0, -0.06 m], payload: 0 kg}
  r_hand: {frame: r_hand, offset: [0, 0, -0.06 m], payload: 0 kg}
  l_elbow: {frame: l_upper_arm, offset: [0, 0, -0.30 m]}
  r_elbow: {frame: r_upper_arm, offset: [0, 0, -0.30 m]}

tripwire:
  contact_force: 15 N       # reported
  collision_force: 30 N     # stops
  joint_torque: {default: 5 %, "trunk_*": 2 %}  # of peak, where no point explains it
  model_error: 15 %
  velocity_noise: 0.002 rad/s
  observer_gain: 150 1/s
  torque_source: measured   # or `commanded`, where effort is not motor-side torque

contact:
  region: chest
  clamped: true
  speed_share: 80 %

clearance:
  margin: 2 cm              # between links, and from zones

joints:
  torque: 100 %             # of the URDF's limits
  speed: 50 %
  margin: 2 deg
  torque_rate: {default: 2000 N*m/s, "*_hip_*": 3000 N*m/s, "*_knee": 3000 N*m/s, "trunk_*": 6000 N*m/s}

hold:
  strength: 20 %            # of peak torque; pushed harder, a joint yields
  settle_time: 0.2 s
  resume_time: 0.25 s

droop:
  voltage: 48 V
  floor: 40 V
  ceiling: 60 V
  margin: 1 V
  resistance: 25 mohm
  inductance: 2 uH
  base_load: 130 W
  rail_voltage: 0.85 V
  rail_threshold: 0.42 V
  rail_coupling: 5 mV/V
  max_delay_stretch: 10 %

heating:
  time_constant: 60 s

fall:                       # when standing
  overshoot: 10 cm
  max_lean: 15 deg

stepping:                   # on the floor; see docs/walking.md
  permitted: true           # No contact force is limited while it steps: keep people away.
  speed: 0.8 m/s
  joint_speed: 95 %         # for the legs
  torque_rate: 12000 N*m/s

timing:
  state_timeout: 50 ms
  request_timeout: 15 ms
  battery_timeout: 2 s
  plant_delay: 2 ms
