obstacles:
  door:
    position: [0.3, 0.38, 0.3]
    box: [0.02, 0.3, 0.3]
    mass: 3 kg
    friction: 0.8
    hinge: {position: [0.3, 0.53, 0.3], axis: [0, 0, 1], range: [0, 110 deg], friction: 1.5 N*m, damping: 1 N*m*s/rad}
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m}
mass_error: 5 %
delay: 2 ms
