import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selection.stage import save, texture

from outframe.common.errors import InputError
from outframe.selection import Click, TrackedBox, follow

places, counts = st.integers(-9999, 9999), st.integers(0, 10**6)
sides, numbers = st.integers(1, 9999), st.none() | counts


@given(
    st.builds(Click, places, places, counts, st.booleans(), numbers)
    | st.builds(TrackedBox, places, places, sides, sides, counts, numbers)
)
def test_the_text_of_a_prompt_parses_back(prompt):
    assert type(prompt).parse(str(prompt)) == prompt


def test_spellings():
    assert Click.parse("410,220") == Click(410, 220, 0, True, None)
    assert Click.parse(" Not: 410, 220 @12 #2") == Click(410, 220, 12, False, 2)
    assert TrackedBox.parse("-5,6,70,80@9") == TrackedBox(-5, 6, 70, 80, 9)


@pytest.mark.parametrize("text", ["", "4", "1,2,3", "1.5,2", "1,2@-1", "1,2@3-9", "no:1,2", "1,2#"])
def test_bad_clicks_are_refused(text):
    with pytest.raises(InputError, match="is not a click"):
        Click.parse(text)


@pytest.mark.parametrize("text", ["1,2", "1,2,0,4", "1,2,3,4@0-9", "not:1,2,3,4"])
def test_bad_boxes_are_refused(text):
    with pytest.raises(InputError, match="is not a box to track"):
        TrackedBox.parse(text)


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ([Click(320, 10)], "320,10 lies outside .* 320x180"),
        ([Click(10, -1)], "lies outside"),
        ([TrackedBox(-20, 0, 20, 20)], "lies outside"),
        ([Click(10, 10, 2)], "in frame 2 but .* has 2 frames"),
        ([Click(10, 10, positive=False)], "nothing in its shot is selected"),
        ([Click(9, 9), Click(10, 10, 0, False, 3)], "not:10,10#3 leaves something out"),
        ([Click(9, 9)] * 1001, "more than 1000"),
    ],
)
def test_hopeless_prompts_are_refused_before_a_model_is_loaded(tmp_path, prompts, message):
    clip = save(tmp_path / "in", [texture(0)] * 2)
    with pytest.raises(InputError, match=message):
        follow(clip, prompts, tmp_path / "masks", selector=tmp_path / "no-model")
    assert not (tmp_path / "masks").exists()


def test_pytorch_is_not_imported_before_it_is_needed():
    code = "import sys, outframe.cli.inpaint, outframe.selection; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
