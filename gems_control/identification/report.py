"""What a fit found, in words."""

import math
import textwrap
from collections.abc import Sequence

from gems_control.identification.fit import Fit
from gems_control.identification.samples import Samples

_NOTABLE = 0.5  # of the identified model's RMS error
_LEAST_NOTABLE = 0.001  # of a joint's peak torque


def _listed(title: str, names: list[str]) -> list[str]:
    return (
        textwrap.wrap(
            f"{title}: {', '.join(names)}", 96, initial_indent="  ", subsequent_indent="      "
        )
        if names
        else []
    )


def report(fit: Fit, samples: Samples, notes: Sequence[str] = ()) -> list[str]:
    """The lines of the report. `notes` follow its title."""
    gaps = f", with {samples.gaps} gap(s) or jump(s) left out" if samples.gaps else ""
    lines = [
        f"{fit.robot.model.name}, identified from a log of {samples.seconds:.0f} s{gaps}.",
        *notes,
        "",
        *figures(fit),
    ]
    return lines + [f"Do not use this yet: {doubt}." for doubt in fit.doubts]


def figures(fit: Fit) -> list[str]:
    """The report's errors, biases, and what stayed unknown."""
    lines = [
        "RMS torque error [N m] on the quarter of the motion that was not used for the fit:",
        f"  {'':<24}{'declared':>10}{'identified':>12}",
    ]
    rows = zip(fit.robot.joint_names, fit.declared_error, fit.error, strict=True)
    for name, before, after in [*rows, ("all joints", *fit.totals)]:
        lines.append(
            f"  {name:<24}"
            + ("no effort to judge by" if math.isnan(after) else f"{before:>10.3f}{after:>12.3f}")
        )
    for title, torques in (
        ("a constant bias, which `gems tare` takes off", fit.bias),
        (
            "friction on the links' side of the sensors, kept where less was declared",
            fit.link_friction,
        ),
    ):
        if notable := [
            f"{joint.name} {torque:+.2f}"
            for joint, torque in zip(fit.robot.model.actuated, torques, strict=True)
            if abs(torque) > max(_NOTABLE * fit.totals[1], _LEAST_NOTABLE * joint.effort)
        ]:
            lines += [f"Both errors leave out {title}:", *_listed("N m", notable)]
    lines += [
        f"The torques are as if {link} carried {abs(mass):.2g} kg {'more' if mass > 0 else 'less'} "
        "than declared. If a tool was put on or taken off, the fit holds only that way."
        for link, mass in fit.plausibility.loads.items()
        if not fit.doubts
    ]
    lines += [
        "",
        f"The data fixed {fit.determined} independent combinations of the {fit.parameter_count} parameters.",
        "It could not determine these on their own, so do not read them as measurements:",
    ]
    for term, names in fit.undetermined.items():
        lines += _listed(term, names)
    lines += _listed("anything that only these joints could show, as they stood still", fit.still)
    return lines
