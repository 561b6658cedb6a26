import numpy as np
import pytest
from cli.commands import outframe
from media import awkward
from media.make_inputs import HOLE, region

from outframe.media import open_clip, open_masks

pytestmark = awkward.needs_ffmpeg


@pytest.mark.parametrize("name", awkward.NAMES)
def test_case(name, tmp_path_factory):
    awkward.check(name, "inpaint", tmp_path_factory)


def test_what_the_pan_reveals_is_recalled(tmp_path_factory, tmp_path):
    folder, cases = awkward.build(tmp_path_factory.getbasetemp())
    video, mask = folder / cases["baseline"].video, folder / cases["baseline"].mask
    assert outframe("inpaint", video, "--mask", mask, "-o", tmp_path / "out.mp4").status == 0
    truth, result = (
        awkward.shown(path, 320, 180) for path in (folder / "truth", tmp_path / "out.mp4")
    )
    # Twenty frames later, the wall behind the first frame's hole has moved 40 pixels left.
    left, top, _, bottom = HOLE
    revealed = region((left, top, left + 32, bottom))
    assert np.abs(result[0] - truth[0])[revealed].mean() < 3


def test_no_case_is_left_out(tmp_path_factory):
    _, cases = awkward.build(tmp_path_factory.getbasetemp())
    assert {*cases, "path_colon"} == set(awkward.NAMES)


@pytest.mark.parametrize(
    "kind", ["folder", "zero_one", "palette", "red", "alpha", "opaque", "jpeg", "video", "resized"]
)
def test_every_kind_of_mask_selects_exactly_the_hole(kind, tmp_path_factory):
    folder, cases = awkward.build(tmp_path_factory.getbasetemp())
    case = cases[f"mask_{kind}"]
    clip = open_clip(folder / case.video)
    expected = np.zeros((180, 320), bool)
    expected[region(HOLE)] = True
    for _, mask in open_masks(clip, folder / case.mask).beside(clip.frames()):
        np.testing.assert_array_equal(mask, expected)
