"""What happens to each joint state in vmc and in the gate, written once and without ROS.

The nodes, the tests and the benchmarks all run these two cycles. They differ only in their links.
"""
