"""What a fit found, in words."""

import math
import textwrap

from gems_control.identification.fit import Fit
from gems_control.identification.samples import Samples

_NOTABLE_BIAS = 0.005  # of peak torque


def _listed(title: str, names: list[str]) -> list[str]:
    return (
        textwrap.wrap(
            f"{title}: {', '.join(names)}", 96, initial_indent="  ", subsequent_indent="      "
        )
        if names
        else []
    )


def report(fit: Fit, samples: Samples) -> list[str]:
    model, (declared, identified) = fit.robot.model, fit.totals
    gaps = f", with {samples.gaps} gap(s) left out" if samples.gaps else ""
    lines = [
        f"{model.name}, identified from {samples.seconds:.0f} s of motion{gaps}.",
        "",
        "RMS torque error [N m] on the quarter of it that was not used for the fit:",
        f"  {'':<24}{'declared':>10}{'identified':>12}",
    ]
    rows = zip(fit.robot.joint_names, fit.declared_error, fit.error, strict=True)
    for name, before, after in [*rows, ("all joints", declared, identified)]:
        lines.append(
            f"  {name:<24}"
            + ("no effort was logged" if math.isnan(after) else f"{before:>10.3f}{after:>12.3f}")
        )
    if changed := [
        f"{n} {gain - 1:+.0%}" for n, gain in fit.reweighed.items() if abs(gain - 1) > 0.1
    ]:
        lines += [
            "",
            "Masses that changed by over 10 %. A payload would show here too:",
            *_listed("links", changed),
        ]
    lines += [
        "",
        f"The data fixed {fit.determined} independent combinations of the {fit.parameter_count} parameters.",
        "It could not determine these on their own, so do not read them as measurements:",
    ]
    for term, names in fit.undetermined.items():
        lines += _listed(term, names)
    lines += _listed("anything that only these joints could show, as they stood still", fit.still)
    biased = [
        f"{joint.name} {bias:+.2f}"
        for joint, bias in zip(model.actuated, fit.bias, strict=True)
        if abs(bias) > _NOTABLE_BIAS * joint.effort
    ]
    if biased:
        lines += [
            "",
            "Both errors leave out a sensor bias, which `gems tare` takes off:",
            *_listed("N m", biased),
        ]
    return lines + [f"Do not use this yet: {doubt}." for doubt in fit.doubts]
