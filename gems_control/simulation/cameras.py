"""Pictures of a MuJoCo plant. Links are drawn as the shapes that they collide with."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gems_control.simulation.mujoco_model import body_name
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import Camera
from gems_description.errors import GemsError, InputError, optional_module, unknown
from gems_description.model import Model

_AMBIENT = 0.5


class View:
    """One of a scene's cameras. Its picture is upright along the z of its frame, or else its x."""

    def __init__(self, plant: MujocoPlant, model: Model, camera: Camera) -> None:
        if camera.frame and camera.frame not in model.links:
            raise InputError(f"cameras.{camera.name}: {unknown('link', camera.frame, model.links)}")
        mujoco = optional_module("mujoco", "a camera")
        self._plant = plant
        self._camera = camera
        self._link = plant.data.body(body_name(camera.frame)) if camera.frame else None
        self._origin = plant.model.body(body_name(model.root)).pos.copy()
        settings = plant.model.vis.global_
        settings.offwidth, settings.offheight = width, height = camera.pixels
        plant.model.vis.headlight.ambient = _AMBIENT
        try:
            self._renderer: Any = mujoco.Renderer(plant.model, height, width)
        except Exception as error:  # Each OpenGL library has errors of its own.
            raise GemsError(
                f"a camera needs OpenGL; without a screen, start with MUJOCO_GL=egl ({error})"
            ) from None

    def render(self) -> NDArray[np.uint8]:
        """Rows from the top, of pixels in red, green and blue."""
        camera = self._camera
        link = self._link
        rotation, origin = (
            (link.xmat.reshape(3, 3), link.xpos) if link else (np.eye(3), self._origin)
        )
        ahead = np.subtract(camera.target, camera.position)
        ahead /= np.linalg.norm(ahead)
        up = np.eye(3)[2 if abs(ahead[2]) < 0.99 else 0]
        up -= ahead * (up @ ahead)
        self._plant.model.vis.global_.fovy = math.degrees(camera.field_of_view)
        self._renderer.update_scene(self._plant.data)
        scene = self._renderer.scene
        for eye in scene.camera:
            eye.pos = origin + rotation @ camera.position
            eye.forward = rotation @ ahead
            eye.up = rotation @ up / np.linalg.norm(up)
        scene.lights[0].dir = rotation @ ahead
        return np.array(self._renderer.render(), dtype=np.uint8)

    def close(self) -> None:
        self._renderer.close()
