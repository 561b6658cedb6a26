"""The library's real messages, as the app words them."""

import re

import pytest

from outframe.common.errors import OutframeError
from outframe.engines.lama import find_model
from outframe.media.codecs import Essence
from outframe.media.encoders import choose_encoder
from outframe.media.layout import Layout
from outframe.options import Widening
from outframe.selection import Click
from outframe.selection.prompts import nothing_to_correct
from outframe.ui.messages import sentence


@pytest.mark.parametrize(
    ("name", "codec", "traits", "expected"),
    [
        ("a --b.mov", "prores", {"quality": 3}, "prores has no quality. Leave it empty."),
        ("a.mkv", "h264", {"quality": 3, "lossless": True}, "Untick Lossless, or leave Quality"),
        ("a.mov", "prores", {"lossless": True}, "never lossless. Untick Lossless, or choose ffv1."),
        ("a.mov", "dnxhr", {}, "smaller than 256x120. Write ProRes instead."),
        ("a folder --b.mp4", "prores", {}, "^a folder --b.mp4 cannot hold prores. Write .mov or"),
    ],
)
def test_advice_on_the_output_names_the_apps_controls(tmp_path, name, codec, traits, expected):
    essence = Essence(tmp_path / "f1" / "f2" / name, Layout("rgb", 8), (64, 48), **traits)
    with pytest.raises(OutframeError) as caught:
        choose_encoder(essence, codec=codec)
    assert re.search(expected, sentence(caught.value, tmp_path))


def test_a_failed_download_of_the_painter_names_no_repository(tmp_path, monkeypatch):
    pytest.importorskip("huggingface_hub", reason="needs the painter extra")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(OutframeError) as caught:
        find_model("outframe/not-downloaded")
    assert sentence(caught.value, tmp_path) == (
        "LaMa cannot be downloaded. Check your connection, or choose the ONNX file."
    )


def test_advice_on_clicks_and_options_is_reworded_or_left_out(tmp_path):
    assert sentence(nothing_to_correct(Click(4, 5, 6, False, 1)), tmp_path) == (
        "The click in frame 6 leaves something out, but nothing in its shot is selected for it to "
        "correct. Undo it."
    )
    with pytest.raises(OutframeError) as caught:
        Widening(camera_name="cam0")
    assert sentence(caught.value, tmp_path) == "The camera cam0 is named, but no calibration."
