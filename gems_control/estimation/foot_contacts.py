"""One contact state for each foot, from its height and the load on it.

The estimator, the stance, the hold and the gate's dynamics all go by this state.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.sensing.channels import channels, despike, is_frozen
from gems_description.model import Array

LOADED = 0.03
"""Share of the robot's weight from which a foot is planted."""
NEAR_GROUND = 0.01
"""The height [m] above where it last stood, within which a foot is on the ground."""
FIRM = 0.15
"""Share of the weight that no sensor's bias is taken to reach."""

_BOUNCE = 0.15  # s in which a foot lands, tips over an edge and takes the weight
_ZEROING = 0.05  # s in which a raised foot's reading becomes its sensor's zero
_PATIENCE = 0.025  # s for which a bad reading is ridden through
_LOAD_STEP = 0.3  # share of the weight that is believed at once
_WEIGHT_ERROR = 0.5  # share by which the feet's loads together may differ from the weight,
_WEIGHT_ERROR_FOR = 0.3  # for this many seconds


@kernel
def _read_loads(feet: Records, sensors: Records, loads: Array, weight: float, dt: float) -> int:
    """Returns the foot whose sensor has failed, or -1."""
    failed = -1
    for f in range(feet.size):
        sensor = sensors[f]
        sample = loads[f] if abs(loads[f]) < 1e6 else math.nan
        feet[f].spikes += despike(sensor, sample, _LOAD_STEP * weight, _PATIENCE, dt)
        lost = sensor.bad_samples > 1 and sensor.bad_samples * dt > _PATIENCE
        if is_frozen(sensor, sample, dt) or lost or not math.isfinite(sensor.value):
            failed = f
        else:
            foot = feet[f]
            if foot.height > foot.ground + NEAR_GROUND and abs(sensor.value) < FIRM * weight:
                foot.zero += min(dt / _ZEROING, 1.0) * (sensor.value - foot.zero)
            foot.load = sensor.value - foot.zero
    return failed


@kernel
def _classify(
    feet: Records, on_ground: NDArray[np.bool_], weight: float, believe: float, dt: float
) -> float:
    """Set each foot's state from its `height`, and from its load if that is to be believed."""
    total = 0.0
    for f in range(feet.size):
        total += feet[f].load
    some_planted = False
    some_near = False
    for f in range(feet.size):
        foot = feet[f]
        foot.near_ground = foot.height < foot.ground + NEAR_GROUND
        # A raised foot bears load only if the others have given that much up.
        plausible = foot.near_ground or abs(total - weight) < 0.5 * foot.load
        foot.planted = believe > 0.0 and plausible and foot.load > LOADED * weight
        # A foot that lands may bounce, and is stood on all the same.
        foot.landed_for += dt * (foot.planted or foot.landed_for > 0.0)
        foot.planted |= believe > 0.0 and foot.near_ground and 0.0 < foot.landed_for < _BOUNCE
        foot.landed_for *= foot.planted or foot.near_ground
        some_planted |= foot.planted
        some_near |= foot.near_ground
    for f in range(feet.size):
        foot = feet[f]
        if some_planted or some_near:
            on_ground[f] = foot.planted or foot.near_ground
        if some_planted:
            foot.trust = max(foot.load - LOADED * weight, 1e-3) if foot.planted else 0.0
        else:
            foot.trust = 1.0 * on_ground[f]
        if foot.planted and foot.load > FIRM * weight:
            foot.ground = foot.height
    return total


class FootContacts:
    """Which feet are on the ground, and how far each can be trusted to stand still.

    Attributes:
        on_ground: Per foot, whether it touches the ground, with or without load. One always does.
        feet: Per foot, the `height` [m] of its lowest corner, which the estimator writes, its
            `load` [N], whether it is `planted`, and the `trust` in it as a weight for averages.
        load: On all feet together [N].
        fault: Why the sensors are not believed, if so. Heights alone then decide.
    """

    def __init__(self, links: list[str], loads: Array, weight: float) -> None:
        self._links = links
        self._weight = weight
        self.on_ground = np.ones(len(links), dtype=bool)
        self.feet = records(
            len(links),
            height=float,
            ground=float,  # the height at which it last stood
            load=float,
            zero=float,  # what its sensor reads in the air
            landed_for=float,  # s since it first bore load; 0 in the air
            near_ground=bool,
            planted=bool,
            trust=float,
            spikes=int,
        )
        self._planted, self._loads = self.feet["planted"], self.feet["load"]
        self.load = weight
        self.fault: str | None = None
        self._failed = -1
        self._wrong_for = 0.0
        sensors = channels(len(links))
        self.memory = {"contacts": self.feet, "foot sensors": sensors, "on ground": self.on_ground}
        self._read_loads = bind(_read_loads, self.feet, sensors, loads, weight, floats=1)
        self._classify = bind(_classify, self.feet, self.on_ground, weight, floats=2)

    @property
    def spikes(self) -> int:
        """How many isolated bad samples have been ridden through."""
        return int(self.feet["spikes"].sum())

    @property
    def all_firm(self) -> bool:
        """Whether each foot is planted, with more load than a bias could account for."""
        return all(self._planted.tolist()) and min(self._loads.tolist()) > FIRM * self._weight

    @property
    def share_carried(self) -> float:
        """Of the weight, by all feet. It is 1 while a sensor has failed."""
        return self.load / self._weight if self._failed < 0 else 1.0

    def start(self, dt: float) -> None:
        """Find the ground from the first heights: under each loaded foot, else under the lowest."""
        feet = self.feet
        feet["ground"] = feet["height"]  # So that no sensor is zeroed yet.
        self._read_loads(dt)
        loaded = feet["load"] > FIRM * self._weight
        lowest = feet["height"][loaded].min() if loaded.any() else feet["height"].min()
        feet["ground"] = np.where(loaded, feet["height"], lowest)
        self.update(dt)

    def update(self, dt: float) -> None:
        """Take the present loads and heights, `dt` seconds after the last."""
        self._failed = self._read_loads(dt)
        self.load = self._classify(float(self._failed < 0 and self.fault is None), dt)
        wrong = abs(self.load - self._weight) > _WEIGHT_ERROR * self._weight
        self._wrong_for = self._wrong_for + dt if wrong else 0.0
        if self._failed >= 0:
            self.fault = f"the sensor of {self._links[self._failed]} has given no usable reading"
        elif self._wrong_for > _WEIGHT_ERROR_FOR:
            self.fault = f"the feet carry {self.load:.0f} N of the robot's {self._weight:.0f} N"
        else:
            self.fault = None
