"""The page of `gems view` in a real browser, against the real nodes."""

import contextlib
import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import PurePosixPath

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, TwistStamped, WrenchStamped
from matplotlib.image import imread
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterEvent
from rclpy.serialization import deserialize_message
from rclpy.utilities import get_rmw_implementation_identifier
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from support import ROOT, public_urdf
from visualization_msgs.msg import MarkerArray

from gems_control import Controller, InputError, Robot
from gems_control.bringup.processes import die_with_parent
from gems_control.cli.main import main
from gems_control.nodes.client.client import Client
from gems_control.nodes.common.markers import serialized
from gems_control.reporting.figures import capsule
from gems_control.viewer.address import LOOPBACK, free_port
from gems_control.viewer.body import Body
from gems_control.viewer.markers import MarkerScene
from gems_control.viewer.reach import Reach
from gems_control.vmc.stability import Stability
from gems_description.errors import GemsError
from gems_description.paths import shipped
from gems_description.robot_file import adapted_urdf

playwright = pytest.importorskip("playwright.sync_api")
websockets = pytest.importorskip("websockets.sync.client")
viser = pytest.importorskip("viser")
expect = playwright.expect
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
]
FEW_FRAMES = """if (self !== top) {
  requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 700);
  cancelAnimationFrame = clearTimeout;
}"""
PATIENCE = 90  # s
STIFFNESS = "components.l_pull.stiffness"
ODD_NAME = "<b>{bold}</b>"


def listens(port, host="127.0.0.1"):
    with contextlib.suppress(OSError), socket.create_connection((host, port)):
        return True
    return False


def is_handle(colours):
    """The square that drags a goal sideways and up."""
    return abs(colours - (255, 40, 100)).max(axis=2) < 25


def is_limb(colours):
    """The floor, the trunk and the shadows are grey."""
    return np.ptp(colours, axis=2) > 80


class User:
    """Someone at the page. Software draws the scene so slowly that it is left out unless asked for."""

    def __init__(self, page):
        self.page = page
        self.port = free_port(port=0)
        self.state = page.get_by_role("status")
        self.notice = page.get_by_role("alert")
        page.add_init_script(FEW_FRAMES)
        page.route("**/index.html*", lambda route: route.abort())

    def open(self, client):
        client.timeout = PATIENCE
        client.wait("the page", lambda: listens(self.port))
        self.page.goto(f"http://127.0.0.1:{self.port}")
        expect(self.state).to_have_text("running")

    def box(self, name):
        return self.page.get_by_label(name, exact=True)

    def type(self, name, text, delay=0):
        self.box(name).click(click_count=3)
        self.page.keyboard.type(text, delay=delay)

    def enter(self, name, text, delay=0):
        """Type, confirm at once, and wait for the answer."""
        self.type(name, text + "\n", delay)
        expect(self.box(name)).to_have_class("")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def show_scene(self):
        self.page.unroute("**/index.html*")
        self.page.set_viewport_size({"width": 720, "height": 400})
        self.page.reload()
        self.page.frame_locator("#scene").locator(".mantine-Notification-closeButton").click()

    def pixels(self, wanted):
        """The rows and columns of the scene whose colours are `wanted`, if there are some."""
        shot = self.page.screenshot(clip=self.page.locator("#scene").bounding_box())
        found = np.nonzero(wanted(255 * imread(io.BytesIO(shot))[..., :3]))
        return found if len(found[0]) > 20 else None


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=1000 * PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def user(browser):
    with browser.new_page(viewport={"width": 1000, "height": 640}) as page:
        page.set_default_timeout(1000 * PATIENCE)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield User(page)
    assert errors == []


@pytest.fixture
def start_beside(start, user):
    """Starts one robot after another, beside a `gems view` that outlasts them."""
    namespace = f"n{uuid.uuid4().hex}"
    options = ["--namespace", namespace, "--port", str(user.port), "--timeout", "600"]
    command = [sys.executable, "-m", "gems_control.cli.main", "view", *options]

    def hasten(system):
        system.hasten(get_rmw_implementation_identifier(), checked=True)

    with subprocess.Popen(command, preexec_fn=die_with_parent()) as viewer:
        yield lambda **setup: start(namespace=namespace, adjust=hasten, **setup)
        viewer.kill()


def end(robot):
    robot.system.end("safety")
    robot.system.end(*robot.system.commands)


@pytest.fixture
def mesh_arm(write):
    """A small arm whose hand is a blue tetrahedron."""
    write("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n", "hand.obj")
    hand = """<material name="blue"><color rgba="0 0 1 1"/></material><link name="hand"><visual>
    <geometry><mesh filename="hand.obj" scale="0.1 0.1 0.1"/></geometry><material name="blue"/></visual>"""
    text = (ROOT / "test/description/cases/damped_wrist.urdf").read_text()
    return write(text.replace('<link name="hand">', hand), "arm.urdf")


def goals_on(client, coordinate):
    """Gives all that has been sent to vmc for a coordinate."""
    heard = []
    client.node.create_subscription(PoseStamped, f"vmc/goal/{coordinate}", heard.append, 100)

    def poses(count):
        client.wait("the goals", lambda: len(heard) >= count)
        for _ in range(10):
            client.turn(0.02)
        return [message.pose for message in heard]

    return poses


def parameter(client, name):
    return client.parameters("vmc", [name])[name]


def xyz(vector):
    return [vector.x, vector.y, vector.z]


@pytest.mark.story
def test_a_typed_value_acts_once_and_whole_and_the_panel_stays_true(start, user, urdf, write):
    renamed = write(urdf.replace('"head"', '"&lt;b>{bold}&lt;/b>"'), "robot.urdf")
    robot = start(view_port=user.port, speed=1, urdf=str(renamed))
    asked = []
    user.page.on("request", lambda request: asked.append(request.url))
    user.open(robot.client)
    expect(user.page).to_have_title(f"{robot.robot.model.name}: running")
    expect(user.page.get_by_text("Mechanism: reach.yaml")).to_be_visible()
    typing_goals(user, robot)
    stepping(user, robot)
    tuning(user, robot)
    stopping(user, robot)
    pushing(user, robot)
    own = (f"http://127.0.0.1:{user.port}", "blob:", "data:")
    assert [url for url in asked if not url.startswith(own)] == []


def typing_goals(user, robot):
    client = robot.client
    sent = goals_on(client, "r_hand")
    z = float(user.box("r_hand z").input_value())
    assert z == pytest.approx(robot.hand("r_hand")[2], abs=0.002)

    user.type("r_hand y", "-0.25", delay=250)  # Views come and go meanwhile.
    assert user.box("r_hand y").input_value() == "-0.25"
    assert sent(0) == []
    user.page.keyboard.press("Enter")
    (first,) = sent(1)
    assert first.position.y == -0.25

    user.enter("r_hand x", "0.42")
    user.enter("r_hand z", "20 cm")  # The goal is still on its way to x.
    assert [xyz(pose.position) for pose in sent(3)[1:]] == [
        [0.42, -0.25, first.position.z],
        [0.42, -0.25, 0.2],
    ]
    client.wait(
        "the hand", lambda: np.linalg.norm(robot.hand("r_hand") - (0.42, -0.25, 0.2)) < 0.01
    )

    user.type("r_hand x", "0.3")
    user.enter("r_hand y", "-")
    expect(user.notice).to_contain_text("r_hand y: expected a number")
    assert [user.box(f"r_hand {a}").input_value() for a in "xy"] == ["0.3", "-0.25"]
    user.enter("r_hand z", "20")
    expect(user.notice).to_contain_text(re.compile("r_hand z: .*bare numbers are metres"))
    assert [user.box(f"r_hand {a}").input_value() for a in "xz"] == ["0.3", "0.2"]
    expect(user.box("r_hand x")).to_have_class("draft")
    user.type("r_hand x", "0.1")
    user.page.keyboard.press("Escape")
    user.page.keyboard.press("Enter")
    assert [user.box(f"r_hand {a}").input_value() for a in "xyz"] == ["0.42", "-0.25", "0.2"]
    assert len(sent(3)) == 3

    user.box("r_hand x").click()
    user.page.keyboard.press("End")
    client.send_goal("r_hand", (0.4, -0.25, 0.2))
    expect(user.box("r_hand x")).to_have_value("0.4")
    user.page.keyboard.type("1")  # The caret has stayed at the end.
    assert user.box("r_hand x").input_value() == "0.41"
    user.page.keyboard.press("Escape")


def stepping(user, robot):
    user.tab("Tune")
    robot.log.run(1)
    before, seen = robot.hand(), len(robot.log.states)
    user.box("point").select_option("l_hand")
    user.button("Step").click()
    robot.client.wait("the plot", user.page.get_by_alt_text("step response").count)
    expect(user.page.locator("#responses")).to_contain_text("l_hand: error")
    heights = [
        robot.robot.frame_position(s[0], "l_hand", (0, 0, -0.06))[2]
        for s in robot.log.states[seen::50]
    ]
    assert max(heights) - before[2] == pytest.approx(0.03, abs=0.005)
    assert robot.hand() == pytest.approx(before, abs=0.005)


def tuning(user, robot):
    client = robot.client
    events = client.collect(ParameterEvent, "/parameter_events")

    def values_of(name):
        client.turn(0.1)
        mine = [event for event in events if event.node == client.node.resolve_topic_name("vmc")]
        return [p.value.double_value for e in mine for p in e.changed_parameters if p.name == name]

    user.tab("Tune")
    damping, stiffness = "components.settle.damping", "components.l_pull.stiffness"
    in_file = Controller.from_file(robot.robot, shipped("config/mechanisms/reach.yaml"))
    user.enter(damping, "700", delay=100)
    expect(user.notice).to_contain_text("is unstable at 1000 Hz")
    assert user.box(damping).input_value() == "150"
    assert parameter(client, damping) == in_file.parameters()[damping]
    assert values_of(damping) == []

    user.enter(stiffness, "1234.5", delay=100)
    user.enter(stiffness, "0")
    assert client.wait("the events", lambda: values_of(stiffness)[1:]) == [0]
    assert values_of(stiffness) == [1234.5, 0]
    user.page.reload()
    user.tab("Tune")
    bounds = {bound.path: bound for bound in Stability(in_file.mechanism).bounds()}
    for path in (damping, stiffness):
        expect(user.box(f"slide {path}")).to_be_enabled()
        top = min(bounds[path].highest, 5 * bounds[path].value)
        assert 0.98 * top < float(user.box(f"slide {path}").get_attribute("max")) <= top
    user.box(f"slide {stiffness}").click()
    client.wait("the slider", lambda: 0.4 * top < parameter(client, stiffness) < 0.6 * top)
    user.enter("components.l_pull.max_force", "250")  # Past its slider's end.
    with user.page.expect_download() as download:
        user.button("Save the mechanism").click()
    saved = Controller.from_file(robot.robot, download.value.path()).parameters()
    assert saved["components.l_pull.max_force"] == 250
    user.button(f"restore {stiffness}").click()
    expect(user.box(stiffness)).to_have_value("2500")
    assert parameter(client, stiffness) == 2500


def stopping(user, robot):
    client = robot.client
    place = user.button("Stop").bounding_box()
    user.type(STIFFNESS, "2400")
    with frozen(robot, "vmc"):
        user.page.keyboard.press("Enter")
        client.trigger("safety/stop")
        expect(user.state).to_contain_text("stopped")
        expect(user.box(STIFFNESS)).to_have_class("sent", timeout=1)
        user.button("Stop").click()
        expect(user.notice).to_contain_text("Stop came first")
    user.tab("Move")
    expect(user.page.get_by_text("Mechanism: reach.yaml")).to_be_visible()
    user.enter("l_hand x", "0.3")
    expect(user.notice).to_contain_text("the gate is stopped")
    assert user.button("Stop").bounding_box() == place
    shown = [float(user.box(f"l_hand {axis}").input_value()) for axis in "xyz"]
    assert shown == pytest.approx(robot.hand(), abs=0.01)

    user.tab("Watch")
    line = user.page.locator("#margins path").first
    expect(line).to_have_attribute("d", re.compile("L"))
    with frozen(robot, "simulator"):  # The gate lives on, and has nothing to judge.
        expect(line).to_have_attribute("d", re.compile(r"L3[01]\d\.\d [\d.]+h0$"))
    assert "-0" not in user.page.locator("#energy text").all_text_contents()
    with frozen(robot, "safety"):
        expect(user.state).to_contain_text("disconnected")
    with frozen(robot, "viewer"):
        expect(user.state).to_have_text("disconnected: no word from the viewer")
    expect(user.state).to_contain_text("stopped")
    client.wait("a reset", lambda: user.button("Reset").click() or client.gate_state == "running")
    expect(user.state).to_have_text("running")
    user.button("Stop").click()
    client.wait_for_gate("stopped")
    expect(user.state).to_contain_text("stopped")
    user.tab("Move")
    # The nodes have just been frozen, so the page may still be rebuilding its boxes.
    client.wait("a refusal", lambda: user.enter("l_hand x", "0.3") or user.notice.count())
    expect(user.notice).to_contain_text("the gate is stopped")
    client.wait("a reset", client.try_reset)
    expect(user.notice).to_have_count(0)


def pushing(user, robot):
    user.tab("Move")
    links = user.box("link").locator("option").all_text_contents()
    assert (links[0], ODD_NAME in links, "pelvis" in links) == ("l_hand", True, False)
    force = user.page.get_by_role("form", name="push").get_by_label("x [N]")
    force.fill("150 kN")
    user.button("Push").click()
    expect(user.notice).to_contain_text("too hard for this robot")

    user.page.reload()  # The plots start anew.
    force.fill("150")
    expect(user.state).to_have_text("running")
    user.page.wait_for_timeout(600)
    user.button("Push").click()
    robot.client.wait_for_gate("stopped: tripwire")
    expect(user.state).to_have_text(robot.client.gate_state)
    user.tab("Watch")
    names = user.page.locator("#margins span")
    expect(names.filter(has_text="tripwire")).to_be_visible()
    tripwire = user.page.locator("#margins path").nth(names.all_text_contents().index("tripwire"))
    zero = float(user.page.locator("#margins line").first.get_attribute("y1"))
    assert user.page.locator("#margins text").first.text_content() == "0"
    expect(tripwire).to_have_attribute("d", re.compile(f" {zero:.1f}h0"))


@contextlib.contextmanager
def frozen(robot, node):
    robot.system.process(node).send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        robot.system.process(node).send_signal(signal.SIGCONT)


@pytest.mark.story
def test_on_the_floor_goals_are_in_their_parameters_frames(start, user):
    robot = start(view_port=user.port, speed=1, mount="floor")
    client = robot.client
    centres, turns = goals_on(client, "centre"), goals_on(client, "pelvis")
    user.open(client)
    expect(user.page.get_by_text("centre position in odom")).to_be_visible()
    expect(user.page.get_by_text("pelvis rotation vector in odom")).to_be_visible()
    assert user.box("centre z").input_value() == "0.95"

    user.type("centre x", "-0.01", delay=100)
    user.enter("centre z", "0.85", delay=100)
    user.enter("pelvis z", "-0.1", delay=100)
    assert [xyz(pose.position) for pose in centres(1)] == [[-0.01, 0, 0.85]]
    (turn,) = [pose.orientation for pose in turns(1)]
    assert Rotation.from_quat([*xyz(turn), turn.w]).as_rotvec() == pytest.approx([0, 0, -0.1])
    client.wait("it", lambda: parameter(client, "coordinates.centre.goal") == [-0.01, 0, 0.85])
    truth = client.collect(Odometry, "simulator/odometry")
    robot.log.run(3)
    pose = truth[-1].pose.pose
    attitude = Rotation.from_quat([*xyz(pose.orientation), pose.orientation.w])
    centre = attitude.apply(robot.robot.center_of_mass(robot.log.q)) + xyz(pose.position)
    assert centre[2] == pytest.approx(0.85, abs=0.01)
    assert attitude.as_rotvec()[2] == pytest.approx(-0.1, abs=0.03)

    user.page.get_by_text("posture joints").click()
    user.enter("posture neck_yaw", "-20 deg")
    assert user.box("posture neck_yaw").input_value() == "-0.349"
    neck = robot.robot.joint_index("neck_yaw")
    client.wait("the head to turn", lambda: robot.log.q[neck] < -0.3)


@contextlib.contextmanager
def gems_up(*options):
    """Run the command as a user does, end it with Ctrl-C, and give a client meanwhile."""
    namespace = f"n{uuid.uuid4().hex}"
    command = [sys.executable, "-m", "gems_control.cli.main", "up", "--namespace", namespace]
    with subprocess.Popen([*command, *options]) as up, Client(namespace) as client:
        try:
            yield client
        finally:
            up.send_signal(signal.SIGINT)


@pytest.mark.story
def test_the_page_outlasts_a_restart_of_gems_up(user):
    user.port = free_port()  # The one that the command will choose.
    with gems_up("--view", "--lockstep", "--mechanism", "avoid") as client:
        user.open(client)
        expect(user.box("l_hand x")).to_be_visible()
    expect(user.state).to_contain_text("disconnected")
    user.button("Reset").click()
    expect(user.notice).to_contain_text("disconnected")

    with gems_up("--view", "--lockstep") as client:
        expect(user.state).to_have_text("running")
        expect(user.page.get_by_text("Mechanism: reach.yaml")).to_be_visible()
        user.button("Stop").click()
        client.wait_for_gate("stopped", timeout=PATIENCE)


@pytest.mark.story
def test_inputs_are_judged_by_the_robot_that_is_up_and_a_mesh_arm_is_dragged(
    start_beside, user, mesh_arm, tmp_path
):
    folder = tmp_path / "panda"
    assert main(["init", str(public_urdf("panda.urdf")), "-o", str(folder)]) == 0
    panda = start_beside(speed=0.3, robot=str(folder / "robot.yaml"))
    user.open(panda.client)
    slips_on_a_panda(user, panda)
    user.type("tool x", "0.31")
    end(panda)
    expect(user.state).to_contain_text("disconnected")
    dragging_on_a_mesh_arm(user, start_beside, mesh_arm)


def slips_on_a_panda(user, panda):
    client = panda.client
    sent, joints = goals_on(client, "tool"), []
    client.node.create_subscription(JointState, "vmc/goal/posture", joints.append, 100)
    for slip in ("50", "2"):
        user.enter("tool z", slip)
        expect(user.notice).to_contain_text("m away; bare numbers are metres")
    user.enter("tool z", "50 cm")
    assert [pose.position.z for pose in sent(1)] == [0.5]

    user.page.get_by_text("posture joints").click()
    user.type("posture panda_joint1", "0.1")
    for joint, slip in (("panda_joint2", "30"), ("panda_joint4", "0.5")):
        user.enter(f"posture {joint}", slip)
        expect(user.notice).to_contain_text(f"{joint}: {slip} rad is outside its range")
    user.enter("posture panda_joint4", "-90 deg")
    client.wait("the joints' goal", lambda: joints)
    assert [dict(zip(m.name, m.position, strict=True)) for m in joints] == [
        {"panda_joint1": 0.1, "panda_joint4": pytest.approx(-np.pi / 2)}
    ]


def dragging_on_a_mesh_arm(user, start_beside, mesh_arm):
    assert main(["init", str(mesh_arm), "-o", str(mesh_arm.parent)]) == 0
    arm = start_beside(speed=0.3, robot=str(mesh_arm.parent / "robot.yaml"))
    arm.client.timeout = PATIENCE
    sent = goals_on(arm.client, "tool")
    expect(user.page).to_have_title("arm: running")
    expect(user.box("tool x")).to_have_class("")  # What was typed for the Panda is gone.
    before = float(user.box("tool z").input_value())
    user.show_scene()
    rows, columns = arm.client.wait("the goal's handle", lambda: user.pixels(is_handle))
    user.page.mouse.move(np.median(columns), np.median(rows))
    user.page.mouse.down()
    user.page.mouse.move(np.median(columns), np.median(rows) - 30, steps=2)
    user.page.mouse.up()
    arm.client.wait("the dragged goal to rise", lambda: sent(1)[-1].position.z > before + 0.03)

    assert not listens(user.port, "127.0.0.2")
    for path in ("/", "/panel"):
        address = f"127.0.0.1:{user.port}"
        with websockets.connect(
            f"ws://{address}{path}", origin=f"http://{address}", proxy=None
        ) as s:
            assert s.response.status_code == 101
        with pytest.raises(Exception, match="403"):
            websockets.connect(f"ws://{address}{path}", origin="http://localhost:1", proxy=None)


def test_the_scene_has_meshes_and_markers_on_their_links_and_follows_the_robot(mesh_arm):
    server = viser.ViserServer(LOOPBACK, free_port(port=0), verbose=False)
    body = Body(server.scene, adapted_urdf("", urdf=str(mesh_arm)))
    markers = MarkerScene(body)
    q = np.array([0.3, -0.4, 0.5])
    body.move(q)

    def only(kind):
        """The one thing of a kind, and its place in the view."""
        everything = server.scene._handle_from_node_name
        (thing,) = [handle for handle in everything.values() if isinstance(handle, kind)]
        place = np.zeros(3)
        for name in (thing.name, *map(str, PurePosixPath(thing.name).parents[:-1])):
            w, *vector = everything[name].wxyz
            place = Rotation.from_quat([*vector, w]).apply(place) + everything[name].position
        return thing, place

    mesh, place = only(viser.MeshHandle)
    assert (mesh.color, mesh.vertices.max()) == ((0, 0, 255), pytest.approx(0.1))
    assert place == pytest.approx(body.robot.frame_position(q, "hand"))

    figures = capsule("zones", [(0, 0, 0), (0.2, 0, 0)], 0.05, frame="hand")
    data = serialized("base", {("safety/zones", i): figure for i, figure in enumerate(figures)})
    for marker in deserialize_message(data, MarkerArray).markers:
        markers.show(marker)
    shaft, place = only(viser.CylinderHandle)
    assert (shaft.radius, shaft.height, shaft.opacity < 1) == (0.05, 0.2, True)
    assert place == pytest.approx(body.robot.frame_position(q, "hand", (0.1, 0, 0)))

    far = Pose(position=Point(x=5.0))
    for body.follows, distance in ((False, 5.0), (True, 0.3)):
        body.place(far)
        root = only(viser.MeshHandle)[1] - body.robot.frame_position(q, "hand")
        assert root == pytest.approx([distance, 0, 0])
    server.stop()


def test_reach_is_that_of_the_chain_and_an_endless_joint_takes_one_turn(random):
    text = (ROOT / "test/description/cases/damped_wrist.urdf").read_text()
    text = text.replace('"elbow" type="revolute"', '"elbow" type="prismatic"')
    robot = Robot.from_urdf_text(
        text.replace('"wrist" type="revolute"', '"wrist" type="continuous"')
    )
    reach = Reach(robot.model)
    assert reach.length("hand", "upper") == pytest.approx(0.3 + 0.3 + 2.5)
    assert reach.span == pytest.approx(0.5 + 0.3 + 0.3 + 2.5)
    for q in random.uniform(-2.5, 2.5, (50, 3)):
        distance = np.linalg.norm(robot.frame_position(q, "hand", (2, 0, 0)))
        reach.check_point("base", "hand", 2, distance, 0)
    reach.check_point("base", "hand", 0, 9, 10)
    reach.check_joint("wrist", 31, 30, relative=False)
    reach.check_joint("shoulder", 4, 0, relative=True)
    with pytest.raises(InputError, match=r"it reaches 3\.6 m from base, and that is 5 m away"):
        reach.check_point("base", "hand", 0, 5, 1)
    with pytest.raises(InputError, match="a turn of 30 rad"):
        reach.check_joint("wrist", 30, 0, relative=False)
    with pytest.raises(InputError, match=r"30 m is outside its range of -2\.5 to 2\.5 m"):
        reach.check_joint("elbow", 30, 0, relative=False)


@pytest.mark.story
def test_a_robot_walks_by_the_pad_and_the_next_one_inherits_nothing(start_beside, user):
    walker = start_beside(speed=1, mount="floor", mechanism="walk")
    user.open(walker.client)
    walking(user, walker)
    slips_on_the_floor(user, walker)
    pad_at_a_stopped_gate(user, walker)
    toppling(user, walker)
    pushes, downloads = [], []
    user.page.on("download", lambda download: downloads.append(download))
    asking_as_it_ends(user, walker)
    asking_while_disconnected(user)

    robot = start_beside(speed=0.3)
    robot.client.node.create_subscription(WrenchStamped, "simulator/push", pushes.append, 10)
    expect(user.page.get_by_text("Mechanism: reach.yaml")).to_be_visible()
    expect(user.state).to_have_text("running")
    nothing_is_left_over(user, robot)
    assert (pushes, downloads) == ([], [])
    hanging_upright(user, robot)


def walking(user, robot):
    client = robot.client
    truth = client.collect(Odometry, "simulator/odometry")
    sent = []
    client.node.create_subscription(TwistStamped, "cmd_vel", sent.append, 100)
    for _ in range(5):  # The page lets go of the pad whenever the viewer is held up.
        user.page.mouse.up()
        user.button("Ahead").hover()
        user.page.mouse.down()
        with contextlib.suppress(GemsError):
            client.wait("a few steps", lambda: truth and truth[-1].pose.pose.position.x > 0.2, 20)
            break
    assert truth[-1].pose.pose.position.x > 0.2
    user.page.mouse.up()
    client.wait("the release", lambda: sent[-1].twist.linear.x == 0)
    count = len(sent)
    robot.log.run(2.5)
    assert {message.twist.linear.x for message in sent} == {0.3, 0.0}
    assert len(sent) == count
    assert abs(truth[-1].twist.twist.linear.x) < 0.05
    assert not client.gate_state.startswith("stopped")
    user.tab("Show")
    expect(user.page.get_by_label("footholds")).to_be_checked()


def slips_on_the_floor(user, robot):
    user.tab("Tune")
    user.enter("gait.extra_width", "3")
    expect(user.notice).to_contain_text("bare numbers are metres")
    assert parameter(robot.client, "gait.extra_width") == 0.03
    user.enter("components.l_calm.damping", "65")  # So that there is something to restore.


def pad_at_a_stopped_gate(user, robot):
    user.tab("Move")
    user.button("Stop").click()
    expect(user.state).to_contain_text("stopped")
    user.page.evaluate("""() => {
      const notice = document.getElementById("notice");
      window.notices = [];
      const note = () => notices.push(notice.textContent);
      new MutationObserver(note).observe(notice, { childList: true });
    }""")
    user.button("Ahead").hover()
    user.page.mouse.down()
    expect(user.notice).to_contain_text("the gate is stopped")
    user.page.wait_for_timeout(500)
    user.page.mouse.up()
    user.page.wait_for_timeout(500)
    (notice,) = user.page.evaluate("notices")
    assert "the gate is stopped" in notice


def toppling(user, robot):
    poses = robot.client.collect(Odometry, "odometry")
    robot.client.push("pelvis", (0, 3000, 0))
    robot.client.wait("the fall", lambda: poses and poses[-1].pose.pose.position.z < 0.4)


def asking_as_it_ends(user, robot):
    """One value goes to a vmc that never answers, and the next waits behind it."""
    user.tab("Tune")
    user.type("components.l_pull.max_force", "33")
    user.type("components.r_calm.damping", "60")
    user.type("components.r_pull.stiffness", "800")
    robot.system.process("vmc").kill()
    user.page.keyboard.press("Enter")
    user.box("components.r_calm.damping").press("Enter")
    end(robot)
    expect(user.state).to_contain_text("disconnected")


def asking_while_disconnected(user):
    for ask in (
        lambda: user.type(STIFFNESS, "700\n"),
        user.button("Save the mechanism").click,
        user.button("restore components.l_calm.damping").click,
        user.button("Reset").click,
        lambda: user.page.locator("#push").evaluate("form => form.requestSubmit()"),
        user.button("Stop").click,
    ):
        ask()
        expect(user.notice).to_contain_text("disconnected, so nothing was sent")


def nothing_is_left_over(user, robot):
    expect(user.notice).to_have_count(0)
    expect(user.page.locator(".draft, .sent")).to_have_count(0)
    user.enter("components.r_pull.max_force", "35")  # Whatever had waited would come first.
    in_file = Controller.from_file(
        robot.robot, shipped("config/mechanisms/reach.yaml")
    ).parameters()
    gains = [path for path in in_file if path.startswith("components.")]
    now = robot.client.parameters("vmc", gains)
    assert {p: now[p] for p in gains if now[p] != in_file[p]} == {"components.r_pull.max_force": 35}
    assert robot.client.gate_state == "running"


def hanging_upright(user, robot):
    def is_upright():
        rows, columns = user.pixels(is_limb) or ([0], [0])
        return np.ptp(rows) > max(1.5 * np.ptp(columns), user.page.viewport_size["height"] / 2)

    user.show_scene()
    user.page.frame_locator("#scene").get_by_text("gems_control").click()  # Folds Viser's panel.
    robot.client.wait("an upright robot in the scene", is_upright, timeout=PATIENCE)
