# The robot of `gems demo identify`, which is not what its description says.
mass_error: 25 %
friction_error: 50 %
load_friction: 3 %
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m}
delay: 2 ms
