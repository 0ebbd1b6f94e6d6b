"""Thin rclpy wrappers around the libraries: the only part of gems_control that imports ROS."""
