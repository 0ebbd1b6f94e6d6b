/one/vmc:
  ros__parameters:
    components:
      l_calm: {coordinate: l_hand, damping: 70.0, enabled: true, type: LinearDamper}
      l_pull: {coordinate: l_hand, enabled: true, max_force: 40.0, stiffness: 800.0,
        type: TanhSpring}
      r_calm: {coordinate: r_hand, damping: 70.0, enabled: true, type: LinearDamper}
      r_pull: {coordinate: r_hand, enabled: true, max_force: 40.0, stiffness: 2500.0,
        type: TanhSpring}
      settle:
        coordinate: posture
        damping: [150.0, 150.0, 150.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.5, 0.8, 0.8, 0.8,
          1.0, 1.0, 1.0, 0.5, 0.8, 0.8, 0.8, 25.0, 25.0, 8.0, 8.0, 3.0, 3.0, 25.0,
          25.0, 8.0, 8.0, 3.0, 3.0]
        enabled: true
        type: LinearDamper
      stay:
        coordinate: posture
        enabled: true
        stiffness: [3000.0, 3000.0, 3000.0, 20.0, 20.0, 1.5, 1.5, 1.5, 0.5, 8.0, 8.0,
          8.0, 1.5, 1.5, 1.5, 0.5, 8.0, 8.0, 8.0, 150.0, 150.0, 150.0, 150.0, 40.0,
          40.0, 150.0, 150.0, 150.0, 150.0, 40.0, 40.0]
        type: LinearSpring
      weight: {enabled: true, mass: 96.22100000000005, type: GravityCompensation}
    coordinates:
      l_hand:
        frame: l_hand
        goal: start
        goal_speed: 0.5
        offset: [0.0, 0.0, -0.06]
        type: FramePoint
      posture: {goal: start, goal_speed: 1.0, type: Joints}
      r_hand:
        frame: r_hand
        goal: start
        goal_speed: 0.5
        offset: [0.0, 0.0, -0.06]
        type: FramePoint
    loop: {delay: 0.002, rate: 1000.0}
    mechanism: /opt/gems_control/config/mechanisms/reach.yaml
    node: {cpus: '', mount: gantry, priority: 0}
    start_type_description_service: true
    tank: {refill: 1.0}
    tuning: {blend_time: 0.25, torque_rate: 500.0}
    use_sim_time: true
