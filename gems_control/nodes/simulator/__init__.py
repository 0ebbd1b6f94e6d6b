"""The `simulator` node, and the node that steps Gazebo."""
