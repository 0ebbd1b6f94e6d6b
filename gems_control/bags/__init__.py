"""ROS 2 bags, through `rosbags`: written by the black box, and read by reports and replays."""
