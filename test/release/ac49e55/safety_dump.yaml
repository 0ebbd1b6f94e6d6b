/one/safety:
  ros__parameters:
    contact: {clamped: true, region: chest, speed_share: 0.8}
    droop: {base_load: 130.0, floor: 40.0, inductance: 2.0e-06, margin: 1.0, max_delay_stretch: 0.1,
      rail_coupling: 0.005, rail_threshold: 0.42, rail_voltage: 0.85, resistance: 0.025,
      voltage: 48.0}
    fall: {max_lean: 0.2617993877991494, overshoot: 0.1}
    heating: {time_constant: 60.0}
    hold: {resume_time: 0.25, settle_time: 0.2, strength: 0.2}
    joints:
      margin: 0.03490658503988659
      speed: 0.5
      torque: 1.0
      torque_rate: [6000.0, 6000.0, 6000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0,
        2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0,
        2000.0, 3000.0, 3000.0, 3000.0, 3000.0, 2000.0, 2000.0, 3000.0, 3000.0, 3000.0,
        3000.0, 2000.0, 2000.0]
    node: {auto_start: true, black_box: /tmp/gems, black_box_megabytes: 300,
      cpus: '', lockstep: true, mount: gantry, priority: 0, witness: /tmp/gems/gate-started}
    points:
      l_elbow:
        frame: l_upper_arm
        offset: [0.0, 0.0, -0.3]
        payload: 0.0
      l_hand:
        frame: l_hand
        offset: [0.0, 0.0, -0.06]
        payload: 0.0
      r_elbow:
        frame: r_upper_arm
        offset: [0.0, 0.0, -0.3]
        payload: 0.0
      r_hand:
        frame: r_hand
        offset: [0.0, 0.0, -0.06]
        payload: 0.0
    safety: /opt/gems_control/config/safety.yaml
    start_type_description_service: true
    timing: {battery_timeout: 2.0, plant_delay: 0.002, request_timeout: 0.015, state_timeout: 0.05}
    tripwire:
      collision_force: 30.0
      contact_force: 15.0
      joint_torque: [0.02, 0.02, 0.02, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05,
        0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05,
        0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05]
      max_tare: 0.1
      model_error: 0.15
      observer_gain: 150.0
      torque_source: measured
      velocity_noise: 0.002
    use_sim_time: true
