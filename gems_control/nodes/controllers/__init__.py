"""The nodes that switch ros2_control's controllers."""
