"""The arguments that the launch files declare."""

_SIM = ("mujoco",)
_GAZEBO = ("gz_ros2_control",)
_HARDWARE = ("ros2_control",)
_ATTACH = ("external",)
_DISPLAY = ("display",)
_CONTROL = _SIM + _GAZEBO + _HARDWARE + _ATTACH
_ALL = _CONTROL + _DISPLAY

LAUNCH_ARGUMENTS = (
    # Name, default, the plants that take it, description.
    ("robot", "", _ALL, "Robot file, laid over the description"),
    ("urdf", "", _ALL, "URDF or xacro of another robot; GEMs if empty"),
    ("body", "", _ALL, "Body file in place of the shipped one"),
    ("identification", "", _ALL, "File from gems identify, laid over the declared model"),
    ("namespace", "", _ALL, "Namespace of all nodes and topics, transforms included"),
    ("rviz", "false", _CONTROL, "Start RViz"),
    ("rviz", "true", _DISPLAY, "Start RViz"),
    (
        "mechanism",
        "",
        _CONTROL,
        "Mechanism file, or the name of a shipped one; reach or stand if empty",
    ),
    (
        "plugins",
        "",
        _CONTROL,
        "More folders, files or modules, with commas between, whose plugins may be loaded live",
    ),
    ("safety", "", _CONTROL, "Safety file in place of the shipped one"),
    ("mount", "gantry", _CONTROL, "gantry, or floor to stand"),
    ("black_box", "", _CONTROL, "Where stops are recorded; ~/.ros/gems_black_box if empty"),
    (
        "priority",
        "",
        _CONTROL,
        "Real-time priority of the nodes, 0 for none; if empty, 45 unless in lockstep",
    ),
    ("cpus", "", _CONTROL, "Processors for them, such as 2,3"),
    (
        "use_sim_time",
        "false",
        _SIM + _HARDWARE + _ATTACH,
        "Follow /clock, which the simulator then publishes",
    ),
    ("scene", "", _SIM, "A scene file, or a shipped scene's name"),
    ("lockstep", "false", _SIM, "The simulator waits for each command"),
    ("strict_time", "false", _SIM, "The simulator never waits for a late command"),
    ("lockstep", "true", _GAZEBO, "Gazebo waits for each command; if false, only for the first"),
    (
        "network",
        "false",
        _SIM + _GAZEBO + _HARDWARE + _DISPLAY,
        "Let other hosts see a simulated or mock robot",
    ),
    ("joint_states", "joint_states", _ATTACH, "Topic with the robot's states at their full rate"),
    ("gui", "true", _GAZEBO, "Open Gazebo's window"),
    (
        "hardware_plugin",
        "",
        _HARDWARE,
        "Plugin class in place of the URDF's own; GEMs gets mock hardware if empty",
    ),
    (
        "hardware_parameters",
        "",
        _HARDWARE,
        "The plugin's parameters, such as '{port: can0, id: 3}'",
    ),
    ("heartbeat", "true", _HARDWARE, "False for a plugin without the heartbeat/counter interface"),
)
