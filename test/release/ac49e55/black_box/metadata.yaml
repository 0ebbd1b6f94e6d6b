rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 59000000
  files:
  - duration:
      nanoseconds: 59000000
    message_count: 244
    path: stop_20261225T191659_629312.mcap
    starting_time:
      nanoseconds_since_epoch: 500000000
  message_count: 244
  relative_file_paths:
  - stop_20261225T191659_629312.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 500000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 60
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 60
    topic_metadata:
      name: /vmc/effort_request
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 60
    topic_metadata:
      name: /effort_controller/commands
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
      type_description_hash: 
        RIHS01_1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f
  - message_count: 60
    topic_metadata:
      name: /safety/checks
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 2
    topic_metadata:
      name: /safety/state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 1
    topic_metadata:
      name: /safety/limits
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 1
    topic_metadata:
      name: /robot_description
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  version: 8
