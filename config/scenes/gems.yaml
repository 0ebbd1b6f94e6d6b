# GEMs as it might be built. Each figure is assumed, unless its source is given.
# Its rotors are those of the body file. Only its legs are elastic.
drives:
  "*":
    coulomb_friction: 1 N*m
    load_friction: 3 %
    stiction: 1.4
    bandwidth: 60 Hz  # a PULSE115-60 quasi-direct drive has 66 Hz, by its paper's abstract
    torque_error: 5 %
    ripple: 3 %
    effort_bias: 0.5 N*m
    encoder_offset: 0.4 deg
    encoder: motor
  "neck_*": &small {coulomb_friction: 0.25 N*m, effort_bias: 0.1 N*m}
  "*_wrist_*": *small
  "*_hip_*": &leg
    coulomb_friction: 2 N*m  # GEMs' electrical notes: 2.2 N m back-drives a 48:1 module
    stiffness: 10000 N*m/rad
    backlash: 0.1 deg  # the same notes give 0.2 deg for that module
  "*_knee": *leg
  "*_ankle_*": *leg
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m, imu: 1}
mass_error: 5 %
delay: 2 ms  # 0.8 ms on CAN and 1 ms more over USB: 2b-t/myactuator_rmd_ros, pull request 1
jitter: 1 ms
lost_samples: 1 %
imu_delay: 1 ms
imu_tilt: 0.75 deg
foot_sensors: {bias: 20 N, gain_error: 10 %}
