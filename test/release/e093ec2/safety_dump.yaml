/one/safety:
  ros__parameters:
    clearance: {margin: 0.02, self_collision: true}
    contact: {clamped: true, region: chest, speed_share: 0.8}
    fall: {max_lean: 0.2617993877991494, overshoot: 0.1}
    heating: {time_constant: 60.0}
    hold: {resume_time: 0.25, settle_time: 0.2, strength: 0.2}
    joints: {margin: 0.03490658503988659, speed: 0.5, torque: 1.0, torque_rate: 2000.0}
    mode: default
    node: {attached: false, auto_start: true, black_box: /tmp/gems/box, black_box_megabytes: 300,
      cpus: '', lockstep: true, mount: gantry, patience: 0.0, priority: 0, restart_marker: /tmp/gems/gate-started,
      robot: '', witness: ''}
    points:
      tool:
        frame: carriage
        offset: [0.0, 0.0, 0.0]
        payload: 0.0
    safety: /tmp/gems/safety.yaml
    start_type_description_service: true
    stepping: {joint_speed: 0.95, permitted: false, speed: 0.8, torque_rate: 12000.0}
    timing: {battery_timeout: 2.0, plant_delay: 0.002, request_timeout: 0.015, state_timeout: 0.05}
    tripwire: {collision_force: 30.0, contact_force: 15.0, joint_torque: 0.05, max_tare: 0.1,
      model_error: 0.15, observer_gain: 150.0, torque_source: measured, velocity_noise: 0.002}
    use_sim_time: true
