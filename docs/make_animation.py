"""Rewrites walking.webp: a simulated walk and a push, drawn by the viewer's scene in Chromium."""

import shutil
from pathlib import Path

import viser
from geometry_msgs.msg import Pose
from PIL import Image
from playwright.sync_api import sync_playwright
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import MarkerArray

from gems_control import Robot
from gems_control.bench.walking import Velocity, shove, walk_for, walking_rig
from gems_control.legs.drawing import gait_figures
from gems_control.nodes.common.markers import serialized
from gems_control.nodes.common.odometry import odometry
from gems_control.reporting.figures import RED, Figure
from gems_control.safety import Limits
from gems_control.viewer.address import LOOPBACK, free_port
from gems_control.viewer.body import Body
from gems_control.viewer.markers import MarkerScene
from gems_description.generate import generate_urdf
from gems_description.paths import shipped

PICTURE = Path(__file__).with_name("walking.webp")
FRAME = 0.06  # s
FRAMES = 80
PUSHED_AT = 32
PUSH = 40j  # N s, to the robot's left
ARROW = Figure("push", "arrow", [(0, -0.75, -0.07), (0, -0.16, -0.07)], (0.04, 0.12, 0.0), RED)
BROWSER = ["--disable-gpu", "--enable-unsafe-swiftshader", "--disable-background-networking"]


def moments(urdf: str) -> list[tuple[Pose, object, list]]:
    """For each frame, the root's true pose, the joints' positions and the markers."""
    robot = walking_rig(Limits.from_file(Robot.from_urdf_text(urdf), shipped("config/safety.yaml")))
    walk_for(robot, 0.9, Velocity(0.6))
    taken = []
    for frame in range(FRAMES):
        if frame == PUSHED_AT:
            shove(robot, PUSH)
        assert walk_for(robot, FRAME, Velocity(0.6)), robot.gate.state
        figures = gait_figures(robot.tuning.cycle.walking.walker, "odom")
        figures.append(ARROW if 0 <= frame - PUSHED_AT < 5 else None)
        message = serialized("pelvis", {("gait", i): figure for i, figure in enumerate(figures)})
        pose = odometry("odom", "pelvis", 0, *robot.simulation.plant.base()).pose.pose
        taken.append((pose, robot.q, deserialize_message(message, MarkerArray).markers))
    return taken


def main() -> None:
    urdf = generate_urdf()
    taken = moments(urdf)
    server = viser.ViserServer(LOOPBACK, free_port(port=0), verbose=False)
    body = Body(server.scene, urdf)
    markers = MarkerScene(body)
    server.initial_camera.look_at = (0.3, 0.0, 0.8)
    server.initial_camera.position = (1.4, -1.2, 1.2)
    pictures = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER)
        page = browser.new_page(viewport={"width": 640, "height": 400})
        page.goto(f"http://{LOOPBACK}:{server.get_port()}?hideViserLogo")
        while not server.get_clients():
            page.wait_for_timeout(200)
        page.wait_for_timeout(3000)
        (client,) = server.get_clients().values()
        for pose, q, shown in taken:
            body.move(q)
            body.place(pose)
            for marker in shown:
                markers.show(marker)
            server.flush()
            pictures.append(Image.fromarray(client.get_render(400, 640)))
    pictures[0].save(PICTURE, save_all=True, append_images=pictures[1:], duration=1000 * FRAME)


if __name__ == "__main__":
    main()
