limits:
  contact.clamped: true
  contact.region: chest
  contact.speed_share: 0.8
  droop.base_load: 130.0
  droop.floor: 40.0
  droop.inductance: 2.0e-06
  droop.margin: 1.0
  droop.max_delay_stretch: 0.1
  droop.rail_coupling: 0.005
  droop.rail_threshold: 0.42
  droop.rail_voltage: 0.85
  droop.resistance: 0.025
  droop.voltage: 48.0
  fall.max_lean: 0.2617993877991494
  fall.overshoot: 0.1
  heating.time_constant: 60.0
  hold.resume_time: 0.25
  hold.settle_time: 0.2
  hold.strength: 0.2
  joints.margin: 0.03490658503988659
  joints.speed: 0.5
  joints.torque: 1.0
  joints.torque_rate: [6000.0, 6000.0, 6000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 3000.0, 3000.0, 3000.0, 3000.0,
    2000.0, 2000.0, 3000.0, 3000.0, 3000.0, 3000.0, 2000.0, 2000.0]
  points.l_elbow.frame: l_upper_arm
  points.l_elbow.offset: [0.0, 0.0, -0.3]
  points.l_elbow.payload: 0.0
  points.l_hand.frame: l_hand
  points.l_hand.offset: [0.0, 0.0, -0.06]
  points.l_hand.payload: 0.0
  points.r_elbow.frame: r_upper_arm
  points.r_elbow.offset: [0.0, 0.0, -0.3]
  points.r_elbow.payload: 0.0
  points.r_hand.frame: r_hand
  points.r_hand.offset: [0.0, 0.0, -0.06]
  points.r_hand.payload: 0.0
  timing.battery_timeout: 2.0
  timing.plant_delay: 0.002
  timing.request_timeout: 0.015
  timing.state_timeout: 0.05
  tripwire.collision_force: 30.0
  tripwire.contact_force: 15.0
  tripwire.joint_torque: [0.02, 0.02, 0.02, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05,
    0.05]
  tripwire.max_tare: 0.1
  tripwire.model_error: 0.15
  tripwire.observer_gain: 150.0
  tripwire.torque_source: measured
  tripwire.velocity_noise: 0.002
node parameters:
  gems_description: [body, identification, mass, start_type_description_service, urdf, use_sim_time]
  safety: [node.auto_start, node.black_box, node.black_box_megabytes, node.cpus, node.lockstep, node.mount, node.priority, node.witness, safety, start_type_description_service, use_sim_time]
  simulator: [engine, node.cpus, node.lockstep, node.mount, node.priority, node.speed, push_duration, scene, start_type_description_service, urdf, use_sim_time]
  vmc: [mechanism, node.cpus, node.mount, node.priority, start_type_description_service, use_sim_time]
torques:
  mechanisms/avoid.yaml: [-126.218402, -110.74243, -100.782287, -0.490008, -1.121297, -17.302729, -9.678419, -6.462264, -11.305682, -0.244046, -2.143142, -1.940809, -4.492734, -5.713875, -4.104122, -6.071693,
    -0.243076, -0.447455, -0.29364, -3.046213, -9.770375, -4.116319, 0.258652, -1.073085, -1.084121, -3.046213, -9.770375, -4.116319, 0.258652, -1.073085, -1.084121]
  mechanisms/carry.yaml: [-425.722971, -163.657276, -498.674985, -0.490008, -1.121297, -66.463076, -45.293925, -25.552493, -13.369026, -0.158318, -2.661826, -6.746174, 17.160411, -36.144011, -17.824184,
    -25.239466, -0.24519, -4.520272, -4.260768, -3.046213, -9.770375, -4.116319, 0.258652, -1.073085, -1.084121, -3.046213, -9.770375, -4.116319, 0.258652, -1.073085, -1.084121]
  mechanisms/cup.yaml: [-179.288267, -139.033699, -130.504834, -0.490008, -1.121297, -32.753579, -23.945718, -17.602087, -25.264112, 0.268872, -12.175145, -11.008417, -4.492734, -5.713875, -4.104122, -6.071693,
    -0.093076, -0.297455, -0.14364, -3.046213, -9.770375, -4.116319, 0.258652, -1.073085, -1.084121, -3.046213, -9.770375, -4.116319, 0.258652, -1.073085, -1.084121]
  mechanisms/stand.yaml: [0.0, 0.0, 943.92801, -2.003634, -19.9446, 0.0, -170.564863, -161.136566, -196.997503, -0.490008, -1.121297, -25.715313, -21.676785, -12.784963, -15.777485, -0.230064, -2.991169,
    -3.48802, -22.208828, -32.522279, -16.477477, -16.196853, -0.217395, -2.998282, -4.128621, 0.853787, -5.870375, -0.216319, 4.058652, -0.073085, -0.084121, 0.853787, -5.870375, -0.216319, 4.058652, -0.073085,
    -0.084121]
  mechanisms/track.yaml: [-74.749563, -96.125321, -83.927626, -0.490008, -1.121297, -4.719325, 0.361287, -1.019303, -6.171444, -0.506137, -0.702187, -0.395307, -4.692734, -5.913875, -2.504122, -6.271693,
    -0.503076, -0.707455, -0.55364, -4.546213, -11.270375, -3.916319, 0.458652, -1.073085, -1.084121, -4.546213, -11.270375, -3.916319, 0.458652, -1.073085, -1.084121]
  mechanisms/whole_body.yaml: [-17.938639, -49.887375, -19.911841, -0.490008, -1.121297, -20.624824, -18.104821, -6.762253, 76.189901, 0.454592, 6.709001, -3.876895, -22.136497, 9.353496, 0.530378, 76.077706,
    -2.408849, 6.854422, 0.552825, 0.792412, -23.325248, -0.779621, -44.505652, 4.166868, -0.830287, -10.91274, -22.734658, 2.360551, -44.089613, 4.166868, -0.830287]
  vmc_dump.yaml: [-151.44209, -159.408297, -183.816257, -0.490008, -1.121297, -21.517072, -14.171864, -8.844313, -13.705725, -0.241499, -2.600873, -2.525901, -22.208828, -32.522279, -16.477477, -16.196853,
    -0.217395, -2.998282, -4.128621, -4.546213, -11.270375, -3.916319, 0.458652, -1.073085, -1.084121, -4.546213, -11.270375, -3.916319, 0.458652, -1.073085, -1.084121]
