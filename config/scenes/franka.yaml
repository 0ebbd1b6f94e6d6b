# A Franka-like arm: a Panda or an FR3. Each figure is assumed, unless its source is given.
# Rotors: Franka's figures for the FR3, from the README of Drake's Franka model.
# Dry friction: franky-sim's model of the FR3, whose own source was not checked.
drives:
  "*_joint[1-7]":
    stiction: 1.4
    viscous_friction: 0.2 N*m*s/rad
    stiffness: 10000 N*m/rad
    damping_ratio: 15 %  # stands for the drives' own damping of vibration
    backlash: 0.02 deg   # a strain wave gear has next to none
    bandwidth: 60 Hz
    torque_error: 2 %    # small, since a sensor closes the torque loop
    ripple: 2 %
    effort_bias: 0.5 N*m
    encoder_offset: 0.02 deg
    encoder: link
  "*_joint[12]": {coulomb_friction: 1.14 N*m, reflected_inertia: 0.606 kg*m^2}
  "*_joint[34]": {coulomb_friction: 1.14 N*m, reflected_inertia: 0.462 kg*m^2}
  "*_joint[5-7]": {reflected_inertia: 0.206 kg*m^2, effort_bias: 0.15 N*m}
  "*_joint5": {coulomb_friction: 0.76 N*m}
  "*_joint6": {coulomb_friction: 0.44 N*m}
  "*_joint7": {coulomb_friction: 0.25 N*m}
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m}
mass_error: 5 %
delay: 2 ms
jitter: 1 ms
lost_samples: 1 %
