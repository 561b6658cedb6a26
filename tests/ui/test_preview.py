import cv2
import numpy as np
from media.awkward import needs_ffmpeg
from pictures import psnr
from ui.clips import LOGO, encode, scenery, with_logo

from outframe.jobs.preview import preview_inpaint
from outframe.media import open_clip


@needs_ffmpeg
def test_a_preview_with_shadows_gives_the_very_frames_asked_for(tmp_path):
    clean = scenery(40)
    video = open_clip(encode(tmp_path / "in.mp4", with_logo(clean), "-g", 8, "-crf", 8))
    mask = np.zeros(clean.shape[1:3], bool)
    mask[LOGO] = True
    cv2.imwrite(tmp_path / "mask.png", mask * np.uint8(255))
    views = preview_inpaint(video, range(20, 23), mask=tmp_path / "mask.png", shadow=True)
    for view, truth in zip(views, clean[20:23], strict=True):
        assert psnr(truth, view.image, mask) > 25
