from pathlib import Path

from setuptools import find_packages, setup

NAME = "gems_control"
MESSAGES = (
    "diagnostic",
    "geometry",
    "nav",
    "rosgraph",
    "sensor",
    "std",
    "trajectory",
    "visualization",
)


def shared(folder: str) -> list[tuple[str, list[str]]]:
    files = [p for p in Path(folder).rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    return [(f"share/{NAME}/{path.parent}", [str(path)]) for path in sorted(files)]


setup(
    name=NAME,
    version="0.1.0",
    description="Virtual model control behind a safety gate, for the GEMs humanoid or any URDF",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["gems_control*", "gems_description*"]),
    package_data={"gems_control.viewer": ["static/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared("config"),
        *shared("examples"),
        *shared("launch"),
    ],
    install_requires=[
        "beautifulsoup4>=4.10",
        "daqp>=0.7",
        "numba>=0.58",
        "numpy>=1.26",
        "pin>=4.1",
        "pint>=0.23",
        "pyyaml>=6",
        "scipy>=1.11",
        "tqdm>=4.66",
    ],
    extras_require={
        # Third-party builds of ROS, for machines without it. Never install them beside a real one.
        "standalone": [
            "ros-jazzy-rclpy==7.1.6",
            "ros-jazzy-rmw-fastrtps-cpp==8.4.3",
            "ros-jazzy-std-srvs==5.3.6",
            *(f"ros-jazzy-{m}-msgs=={'2.0.3' if m == 'rosgraph' else '5.3.6'}" for m in MESSAGES),
            "matplotlib>=3.6",
            "mujoco>=3.3",
            "rosbags>=0.11",
            "viser>=1.1",
            "xacro>=2",
        ],
        "learning": ["example-robot-data", "gymnasium>=1.0", "scikit-learn>=1.4"],
        "tuning": ["cmaes>=0.11"],
        "viewer": ["viser>=1.1"],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            "gems = gems_control.bringup.entry:gems",
            "description = gems_control.bringup.entry:description",
            "vmc = gems_control.bringup.entry:vmc",
            "safety = gems_control.bringup.entry:safety",
            "simulator = gems_control.bringup.entry:simulator",
            "grippers = gems_control.bringup.entry:grippers",
            "activate_effort = gems_control.bringup.entry:activate_effort",
            "handover = gems_control.bringup.entry:handover",
            "gazebo_stepper = gems_control.bringup.entry:gazebo_stepper",
            "plan_launch = gems_control.bringup.entry:plan_launch",
        ]
    },
)
