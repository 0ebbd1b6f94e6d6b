obstacles:
  table: {position: [0.48, 0.3, 0.11], box: [0.4, 0.5, 0.04], orientation: [1 deg, 0, 0], friction: 0.3}
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m}
mass_error: 5 %
delay: 2 ms
