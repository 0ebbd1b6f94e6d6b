/one/vmc:
  ros__parameters:
    components:
      damper: {coordinate: place, damping: 30.0, enabled: true, type: LinearDamper}
      spring: {coordinate: place, enabled: true, stiffness: 200.0, type: LinearSpring}
      weight: {enabled: true, type: GravityCompensation}
    coordinates:
      place: {goal: start, goal_speed: 0.5, type: Joints}
    loop: {delay: 0.002}
    mechanism: /tmp/gems/mechanism.yaml
    node: {cpus: '', mount: gantry, priority: 0, robot: '', tuning_file: /tmp/gems/tuning.yaml}
    start_type_description_service: true
    tank: {refill: 1.0}
    tuning: {angle_tolerance: 0.05, blend_time: 0.25, position_tolerance: 0.015, torque_rate: 500.0}
    use_sim_time: true
