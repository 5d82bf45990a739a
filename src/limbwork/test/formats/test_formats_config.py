"""YAML and JSON as editors save them, and complaints that say where and why."""

import json
from typing import Literal

import pydantic
import pytest

from limbwork import LimbworkError
from limbwork.formats.config import Section, check_version, load_config


class Joint(Section):
    name: str
    axis: tuple[float, float, float] = (0, 0, 1)
    damping: pydantic.NonNegativeFloat = 0.0
    locked: bool = False
    count: int = 1
    length: float | tuple[float, ...] | Literal["estimate"] = "estimate"


class Limb(Section):
    version: int = 1
    joints: tuple[Joint, ...]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_version(cls, data):
        check_version(data)
        return data


CLEAN = "joints:\n  - name: é\n    axis: [0, -1, 0]\n    damping: 0.001\n    locked: true\n"


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (path := tmp_path / "limb.yaml").write_bytes(text.encode(encoding))
        return load_config(path, Limb)

    return load_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1"])
def test_any_encoding_gives_the_same(load, encoding):
    joint = Joint(name="é", axis=(0, -1, 0), damping=0.001, locked=True)
    assert load(CLEAN.replace("\n", "\r\n"), encoding) == Limb(joints=(joint,))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "'0.001'"),
        CLEAN.replace("true", "Yes"),
        CLEAN.replace("-1", "−1"),
        CLEAN.replace("é", "“é”"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("    ", "\t"),
        CLEAN.replace("  ", "\xa0\xa0"),
        CLEAN.replace("damping:", "damping :"),
        CLEAN.replace(": ", ":\t").replace("\n", "\t# a remark\n"),
        CLEAN.replace("[0, -1, 0]", "[&a 0, &a -1, 0]"),
        CLEAN.replace("é", '" e\u0301 "'),
        f"---\n{CLEAN}---\n",
        CLEAN.replace("locked: true", "<<: {locked: true, damping: 5}"),
        '{\n\t// the arm\n\t"joints":[{"name":"\\u00e9","axis":[0,-1,0,],\n'
        '"damping":1E-3,"locked":true}]}',
    ],
)
def test_other_spellings_give_the_same(load, text):
    assert load(text) == load(CLEAN)


@pytest.mark.parametrize("name", ["no", "on", "010", "0_1_26", "1.10", "1e3", "7", "2024-01-01"])
def test_a_name_is_kept_as_written(load, name):
    assert load(CLEAN.replace("é", name)).joints[0].name == name


def test_json_s_escaped_halves_make_one_character(load):
    assert load(json.dumps({"joints": [{"name": "🦵"}]})).joints[0].name == "🦵"


def test_numbers_are_plain_and_decimal(load):
    joint = load(CLEAN + "    count: 010\n    length: 1.50\n").joints[0]
    assert (joint.count, joint.length) == (10, 1.5)
    assert {type(joint.damping), type(joint.length)} == {float}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
LADDER = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(300))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN.replace("damping", "dampnig"), "line 4, joints.0: unknown key .* mean 'damping'"),
        (CLEAN.replace("name: é", "count: 1"), "line 2, joints.0: the key 'name' is missing"),
        (CLEAN + "    damping: 2\n", "line 6: the key 'damping' is on line 4 already"),
        (CLEAN.replace("0.001", "0,001"), "line 4, joints.0.damping: .*'0,001'; .* with a point"),
        (CLEAN.replace("0.001", "true"), "line 4, .*a number, not true"),
        (CLEAN.replace("-1", "false"), "line 3, .*a number, not true or false"),
        (CLEAN.replace("0.001", ""), "a number, not an empty value"),
        (CLEAN.replace("-1", ".nan"), "axis.1: expected a finite number"),
        (CLEAN.replace("0.001", "-1.0"), "greater than or equal to 0, not -1.0"),
        (CLEAN.replace("0, -1", "0"), "line 3, joints.0.axis: this list is too short with 2"),
        (CLEAN.replace("-1", "-1,5"), "at most 3 items, not 4"),
        (CLEAN + "    length: [1, x]\n", "joints.0.length.1: expected a number, not 'x'"),
        (CLEAN + "    length: estimat\n", "a number or a list.* or 'estimate', not 'estimat'"),
        (CLEAN.replace("0]", "0"), "line 4: this is not valid YAML .* from line 3"),
        (CLEAN.replace("é", '"data\\new.trc"'), "line 2: a backslash"),
        (CLEAN.replace("é", '"C:\\Users"'), "line 2: a backslash"),
        (CLEAN.replace("é", "*.trc"), "line 2: .* put text that starts with . in quotes"),
        (CLEAN.replace("é", "{trial}"), "expected text"),
        (CLEAN.replace("é", "\x01"), "line 2: there is a control character"),
        (CLEAN.replace("é", "!!python/name:os.getcwd ''"), "line 2: YAML tags"),
        (f"{CLEAN}---\n{CLEAN}", "line 7: a second document"),
        (f"version: 2\nnew: 1\n{CLEAN}", "format version 2, and only 1 is known"),
        ("a:\n    b:\n\tc: 1\n", "line 3: .* width of a tab"),
        ("# nothing\n", "empty"),
        ("joints: &a [*a]", "an alias is inside its anchor"),
        (CLEAN.replace("é", "&a !!str b"), "line 2: YAML tags"),
        (CLEAN.replace("é", '"\\UFFFFFFFF"'), "escape is not valid"),
        (f"%YAML 1.3\n---\n{CLEAN}", "a %YAML line"),
        ("joints: [" + "1, " * 10**6, "limit of 200,000 values"),
        (BOMB.replace("[*", "{<<: [*").replace("]", "]}").replace("[x, x]}", "{x: 1}"), "200,000"),
        (BOMB, "limit of 200,000 values"),
        (LADDER, "limit of 200$"),
        ("[" * 100_000, "limit of 200$"),
    ],
    ids=lambda value: value[-25:],
)
def test_refusals_name_the_line_and_the_cause(load, text, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        load(text)


SHAPES = {  # a text of so many values, give or take a few
    "block list": lambda n: "-\n" * n,
    "flow list": lambda n: "[" + "a:b," * n + "]",
    "lists in a list": lambda n: "- [1,[2]]\n" * (n // 4),
    "keys": lambda n: "".join(f"k{i}:\n" for i in range(n // 2)),
    "json": lambda n: json.dumps([{"a": 1, "b": [2]}] * (n // 6), separators=(",", ":")),
    "aliases": lambda n: "a: &a\n" + "- 1\n" * (n // 3) + "b: [*a, *a]",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_too_many_values_are_refused_before_they_are_parsed(load, shape):
    # The parser would stop at the first line.
    with pytest.raises(LimbworkError, match="limit of 200,000 values"):
        load("]\n" + SHAPES[shape](200_100))
    with pytest.raises(LimbworkError, match="line 1: this is not valid YAML"):
        load("]\n" + SHAPES[shape](199_900))
