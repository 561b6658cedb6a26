import numpy as np
import pytest
from media import awkward
from media.make_inputs import HOLE, region

from outframe import OutframeError
from outframe.media import Patch, ahead, open_clip, open_masks, open_writer

pytestmark = awkward.needs_ffmpeg


def blacken(video, mask, output):
    clip = open_clip(video)
    masks = open_masks(clip, mask)
    with open_writer(output, clip, protect=masks.files) as write:
        for frame, hole in ahead(masks.beside(clip.frames())):
            write(frame, [Patch(np.zeros_like(frame.rgb()), hole)])


@pytest.mark.parametrize("name", awkward.NAMES)
def test_case(name, tmp_path_factory, caplog):
    def run(video, mask, output):
        try:
            blacken(video, mask, output)
        except OutframeError as error:
            return False, str(error)
        return True, caplog.text

    awkward.check(name, run, tmp_path_factory)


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
