# A Unitree G1 with 29 joints. Each figure is assumed, unless its source is given.
# Rotors: those of its four motors in BeyondMimic's whole_body_tracking. The ankles and the
# waist's roll and pitch are each taken as two of the arms' motors. Only its legs are elastic.
drives:
  "*":
    coulomb_friction: 0.2 N*m
    viscous_friction: 0.05 N*m*s/rad
    load_friction: 3 %
    stiction: 1.4
    reflected_inertia: 0.0036 kg*m^2
    bandwidth: 60 Hz  # a PULSE115-60 quasi-direct drive has 66 Hz, by its paper's abstract
    torque_error: 5 %
    ripple: 3 %
    effort_bias: 0.2 N*m
    encoder_offset: 0.4 deg
    encoder: motor
  "*_wrist_[py]*": {coulomb_friction: 0.05 N*m, reflected_inertia: 0.00425 kg*m^2, effort_bias: 0.05 N*m}
  "waist_*": {coulomb_friction: 0.4 N*m, reflected_inertia: 0.0072 kg*m^2}
  "waist_yaw_*": {reflected_inertia: 0.0102 kg*m^2}
  "*_hip_*": &leg
    coulomb_friction: 1 N*m
    reflected_inertia: 0.0102 kg*m^2
    stiffness: 10000 N*m/rad
    backlash: 0.1 deg
    effort_bias: 0.5 N*m
  "*_hip_roll_*": {reflected_inertia: 0.0251 kg*m^2}
  "*_knee_*": {<<: *leg, reflected_inertia: 0.0251 kg*m^2}
  "*_ankle_*": {<<: *leg, coulomb_friction: 0.4 N*m, reflected_inertia: 0.0072 kg*m^2}
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m, imu: 1}
mass_error: 5 %
delay: 2 ms  # 0.8 ms on CAN and 1 ms more over USB: 2b-t/myactuator_rmd_ros, pull request 1
jitter: 1 ms
lost_samples: 1 %
imu_delay: 1 ms
imu_tilt: 0.75 deg
foot_sensors: {bias: 20 N, gain_error: 10 %}
