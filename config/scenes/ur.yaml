# A UR-like arm of a UR5's size: strain wave gears, and torque from the motors' current alone.
# No figure here was measured on a UR. Each is assumed, unless its source is given.
drives:
  "*_joint":
    coulomb_friction: 7 N*m  # a Stäubli TX40's large joints have 6 to 8, fitted to FIGAROH's log
    viscous_friction: 3 N*m*s/rad
    load_friction: 5 %
    stiction: 1.4
    reflected_inertia: 1.9 kg*m^2
    stiffness: 10000 N*m/rad
    backlash: 0.02 deg  # a strain wave gear has next to none
    bandwidth: 60 Hz
    torque_error: 5 %
    ripple: 3 %
    effort_bias: 0.5 N*m
    encoder_offset: 0.02 deg
    encoder: motor
  "*wrist_[1-3]_joint":
    coulomb_friction: 1.75 N*m
    viscous_friction: 0.6 N*m*s/rad
    reflected_inertia: 0.21 kg*m^2
    stiffness: 5000 N*m/rad
    effort_bias: 0.15 N*m
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m}
mass_error: 5 %
delay: 2 ms
jitter: 1 ms
lost_samples: 1 %
