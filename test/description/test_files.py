import math

import pint
import pytest

from gems_description.errors import InputError
from gems_description.files.document import Section, read_document
from gems_description.files.quantities import to_si


@pytest.mark.parametrize(
    ("typed", "unit", "value"),
    [
        ("1e3", "N/m", 1000),
        ("010", "", 10),
        ("40N", "N", 40),
        ("0.5 N/mm", "N/m", 500),
        ("10 Nm/rad", "N*m/rad", 10),
        ("1 N m/deg", "N*m/rad", 180 / math.pi),
        ("3 N·m·s/rad", "N*m*s/rad", 3),
        ("40 Ns/m", "N*s/m", 40),
        ("\u221290°", "rad", -math.pi / 2),
        ("60 rpm", "rad/s", 2 * math.pi),
        ("1 kHz", "1/s", 1000),
        ("485 kg mm2", "kg*m^2", 485e-6),
        ("25 m\u03a9", "ohm", 0.025),
        ("2 µH", "H", 2e-6),
        ("12 %", "", 0.12),
        (pint.Quantity(2, "N/cm"), "N/m", 200),
    ],
)
def test_a_quantity_reads_as_si(typed, unit, value):
    assert to_si(typed, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    ("typed", "unit", "cause"),
    [
        (".nan", "m", "not a finite"),
        ("1e999", "m", "not a finite"),
        (True, "m", "expected a number in m"),
        ("5 kg", "N/m", "does not convert to N/m"),
        ("5 deg", "", "does not convert"),
        ("5 Hz", "rad/s", "does not convert"),
        ("5 Nm/deg", "N*m", "does not convert"),
        ("5 bananas", "m", "cannot read the unit"),
        ("1 m**9**9**9", "m", "cannot read the unit"),
        ("1 " + "m*" * 50 + "m", "m", "at most 40 characters"),
    ],
)
def test_a_bad_quantity_is_refused(typed, unit, cause):
    with pytest.raises(InputError, match=cause):
        to_si(typed, unit)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffa:\r\n  b: [0,0,1]\r\n",
        "a: {b: [0, 0, 1]}".encode("utf-16"),
        "# caf\xe9\na: {b: [0, 0, 1]}".encode("cp1252"),
        "version: 1\na: {b: [0, 0, 1]}",
        "/**:\n  ros__parameters:\n    use_sim_time: true\n    a: {b: [0, 0, 1]}",
        "robot:\n  vmc:\n    ros__parameters:\n      a.b: [0, 0, 1]",
    ],
)
def test_other_ways_to_save_a_file_give_the_same_contents(write, content):
    assert read_document(write(content)).data == {"a": {"b": ["0", "0", "1"]}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_unit_sign_survives_each_encoding(write, encoding):
    text = "\ufeff" * (encoding == "utf-16-be") + "a: 90°"
    assert read_document(write(text.encode(encoding))).number("a", "rad") == math.pi / 2


def test_a_comment_in_another_code_page_does_no_harm(write):
    assert read_document(write("# ťuk\na: 1".encode("cp1250"))).data == {"a": "1"}


def test_an_error_in_layered_documents_names_the_one_that_holds_the_key():
    base = Section({"parts": {"a": {"x": "?", "y": "1"}, "b": {"x": "?"}}, "odd": "1"}, "base")
    top = Section({"parts": {"a": {"y": "?"}, "c": {"x": "?"}}}, "top")
    merged = top.laid_over(base)
    assert merged.data["parts"]["a"] == {"x": "?", "y": "?"}
    parts = merged.named("parts")
    for part, key, source in ("a", "x", "base"), ("a", "y", "top"), ("b", "x", "base"):
        assert merged.source_of(f"parts.{part}.{key}") == source
        with pytest.raises(InputError, match=f"^{source}: parts.{part}.{key}: expected a number"):
            parts[part].number(key, "")
    with pytest.raises(InputError, match=r"^base: unknown key 'odd'"):
        merged.allow("parts")
    assert Section({}, "third").laid_over(merged).source_of("parts.a.x") == "base"
    assert top.laid_over(base, levels=2).data["parts"]["a"] == {"y": "?"}


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a: 1\nb: 2\na: 3", "line 3: duplicate key 'a'"),
        ("a: {b: 0,5, c: 1}", "line 1: '0,5' looks like a decimal comma"),
        ("a: [0,35, 0,2]", "decimal comma"),
        ("a:\n\tb: 1", "spaces, not tabs"),
        ("- 1", "expected 'key: value'"),
        ("version: 2", "reads format version 1"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        ("a: &a [*a]", "expands past"),
        (BOMB, "expands past"),
        ("#" * 300_000, "larger than"),
        (b"\x00\x01\x02", "not a text file"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_file_gets_one_line_that_names_it(write, content, cause):
    with pytest.raises(InputError, match=f"file.yaml: .*{cause}") as error:
        read_document(write(content))
    assert "\n" not in str(error.value)
