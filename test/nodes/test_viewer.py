"""The page of `gems view` in a real browser, against the real nodes."""

import contextlib
import io
import os
import shutil
import socket

import numpy as np
import pytest
from matplotlib.image import imread

from gems_control import Controller
from gems_control.viewer.address import free_port
from gems_control.viewer.requests import paragraph

playwright = pytest.importorskip("playwright.sync_api")
websockets = pytest.importorskip("websockets.sync.client")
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
HANDLE = (255, 40, 100)  # The square that drags a goal sideways and up.
ODD_NAME = "<b>{bold}</b>"


def listens(port, host="127.0.0.1"):
    with contextlib.suppress(OSError), socket.create_connection((host, port)):
        return True
    return False


@pytest.fixture
def served(start, urdf, write):
    """A robot whose head has a name that would be markup, and its page's port."""
    port, renamed = free_port(port=0), urdf.replace('"head"', '"&lt;b>{bold}&lt;/b>"')
    robot = start(view_port=port, speed=1, urdf=str(write(renamed, "robot.urdf")))
    robot.client.wait("the page", lambda: listens(port), 120)
    robot.client.timeout = 90
    return robot, port


@pytest.fixture
def page():
    if not CHROMIUM:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def row(page, label):
    return page.get_by_text(label, exact=True).first.locator("xpath=ancestor::*[.//input][1]")


def field(page, label):
    """The text boxes beside the first label of that name."""
    return row(page, label).locator("input:not([type=hidden])")


def slide(page, label, share):
    track = row(page, label).locator(".mantine-Slider-track")
    track.click(position={"x": share * track.bounding_box()["width"], "y": 2})


def pixels(shown, colour, width=None):
    """The rows and columns that have a colour, if there are some."""
    image = 255 * imread(io.BytesIO(shown.screenshot()))[:, :width, :3]
    found = np.nonzero(abs(image - colour).max(axis=2) < 25)
    return found if len(found[0]) > 20 else None


def enter(box, value):
    box.fill(str(value))
    box.press("Enter")


def test_a_user_moves_tunes_pushes_stops_resets_and_saves(served, page, gems, tmp_path):
    (robot, port), asked = served, []
    client, shots = robot.client, os.environ.get("GEMS_SCREENSHOTS")

    def see(text, shot=None):
        page.get_by_text(text).first.wait_for()
        if shot and shots:
            page.screenshot(path=f"{shots}/{shot}.png")

    def parameter(name):
        return client.parameters("vmc", [name])[name]

    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"http://127.0.0.1:{port}")
    see("running", "start")

    before = robot.hand("r_hand")
    page.locator(".mantine-Notification-closeButton").evaluate_all(
        "all => all.forEach(b => b.click())"
    )
    rows, columns = client.wait("a goal's handle", lambda: pixels(page, HANDLE, width=330))
    page.mouse.move(np.median(columns), np.median(rows))
    page.mouse.down()
    page.mouse.move(np.median(columns), np.median(rows) - 40, steps=3)
    page.mouse.up()
    client.wait("the dragged hand to rise", lambda: robot.hand("r_hand")[2] > before[2] + 0.05)

    wanted = np.add(robot.hand(), [0.15, 0, 0.2]).round(2)
    for axis, value in enumerate(wanted):
        enter(field(page, "l_hand").nth(axis), value)
    client.wait("the hand to arrive", lambda: np.linalg.norm(robot.hand() - wanted) < 0.01)
    see("running", "moved")

    page.get_by_role("tab", name="Tune").click()
    slide(page, "stiffness [N/m]", 0.1)
    client.wait("the softer spring", lambda: parameter("components.l_pull.stiffness") < 2000)
    slide(page, "damping [N*m*s/rad]", 0.99)
    see("is unstable at 1000 Hz", "refused")
    playwright.expect(field(page, "damping [N*m*s/rad]")).to_have_value("150", timeout=90_000)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the mechanism").click()
    saved = Controller.from_file(gems, download.value.path()).parameters()
    assert saved["components.l_pull.stiffness"] == parameter("components.l_pull.stiffness")

    page.get_by_role("button", name="Stop").click()
    client.wait_for_gate("stopped")
    see(client.gate_state)
    page.get_by_role("button", name="Reset").click()
    client.wait_for_gate("running")

    page.get_by_role("tab", name="Move").click()
    field(page, "link").click()
    page.get_by_role("option", name=ODD_NAME).click()
    enter(field(page, "force [N]").first, 150)
    page.get_by_role("button", name="Push", exact=True).click()
    client.wait_for_gate("stopped: tripwire")
    page.get_by_role("tab", name="Watch").click()
    see(client.gate_state, "stopped")
    playwright.expect(page.locator(".uplot")).to_have_count(3, timeout=90_000)
    client.wait("a plotted line", lambda: pixels(page.locator(".u-over").first, (28, 126, 214)))
    assert [
        url for url in asked if not url.startswith((f"http://127.0.0.1:{port}", "blob:", "data:"))
    ] == []


def test_a_name_in_a_message_stays_plain_text(page):
    page.set_content(paragraph(ODD_NAME))
    assert page.inner_text("body") == ODD_NAME


def test_the_page_is_on_loopback_alone_and_closed_to_other_sites(served):
    _, port = served
    assert not listens(port, "127.0.0.2")
    with websockets.connect(
        f"ws://127.0.0.1:{port}", origin=f"http://127.0.0.1:{port}", proxy=None
    ) as own:
        assert own.response.status_code == 101
    with pytest.raises(Exception, match="403"):
        websockets.connect(f"ws://127.0.0.1:{port}", origin="http://localhost:1", proxy=None)
