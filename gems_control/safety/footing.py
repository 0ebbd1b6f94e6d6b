"""The evidence by which a claim to step is judged."""

from gems_control.safety.checks import Checks
from gems_control.safety.core.steps import Footing


def footing_of(checks: Checks, request_is_fit: bool) -> Footing:
    """What the feet of a standing robot show, and whether the request in use would lift one."""
    feet = checks.estimate.feet
    reaction = checks.hazards.reaction
    assert feet and reaction
    contacts = feet.estimator.contacts
    down = contacts.on_ground.tolist()
    lifting = request_is_fit and reaction.lifts_a_foot
    return Footing(
        raised=sum(1 << foot for foot, is_down in enumerate(down) if not is_down),
        balanced=feet.capture.margin >= 0,
        # A sensor's bias may be all that is left on a foot that is being lifted.
        loaded=contacts.all_firm if lifting else all(contacts.feet["planted"].tolist()),
        lifting=lifting,
    )
