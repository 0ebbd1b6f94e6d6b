"""The tutorial's files and script, as they stand in the manual."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, public_urdf

from gems_control.cli.main import main
from gems_control.scripting import StoppedError


def test_the_tutorial_wipes_its_table_and_is_stopped_when_it_presses_too_hard(
    tmp_path, monkeypatch
):
    text = (ROOT / "docs/tutorial.md").read_text()
    scene, press, script = re.findall(r"(?s)```(?:yaml|py)\n(.*?)```", text)
    monkeypatch.chdir(tmp_path)
    assert main(["init", str(public_urdf("panda.urdf")), "-o", "my_arm"]) == 0
    Path("my_arm/table.yaml").write_text(scene)
    mechanism = Path("my_arm/mechanism.yaml")
    mechanism.write_text(mechanism.read_text() + press)
    exec(script, names := {})
    tenths = np.reshape(names["forces"][:4000], (-1, 100)).mean(axis=1)  # Hard contact chatters.
    assert tenths.mean() == pytest.approx(10, abs=0.5)
    assert tenths == pytest.approx(10, abs=3)

    mechanism.write_text(mechanism.read_text().replace("force: 10 N", "force: 40 N"))
    with pytest.raises(StoppedError, match="over 30 N"):
        exec(script, {})
