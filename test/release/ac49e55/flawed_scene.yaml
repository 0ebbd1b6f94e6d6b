# A robot as flawed as the benchmarks' ones. The noise figures are assumed.
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.1 N*m, imu: 1}
mass_error: 5 %
delay: 2 ms
imu_delay: 1 ms
