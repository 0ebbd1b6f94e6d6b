obstacles:  # The root starts 0.99 m above the floor.
  table: {position: [0.56, 0.1, -0.19], box: [0.5, 0.9, 0.04]}
  box: {position: [0.45, 0, -0.069], box: [0.12, 0.3, 0.2], mass: 3 kg, friction: 0.8}
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m, imu: 1}
mass_error: 5 %
delay: 2 ms
imu_delay: 1 ms
