"""With SAM 2.1 itself, which is downloaded."""

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from selection.stage import ellipse, iou, painted, read_masks, rectangle, save, texture

from outframe.common.errors import InputError
from outframe.jobs import inpaint_file
from outframe.selection import DEFAULT_MODEL, Click, Selector, TrackedBox, follow

RED, BLUE, BROWN = (220, 40, 30), (30, 60, 220), (90, 60, 30)
WALL = rectangle(120, 0, 200, 180)
# A red ball rolls behind a wall and out again, while a blue box stands still.
BALLS = [ellipse(60 + 10 * index, 120, 18) & ~WALL for index in range(21)]
BOX = rectangle(240, 20, 290, 60)
PICTURES = [painted(texture(1), (ball, RED), (BOX, BLUE), (WALL, BROWN)) for ball in BALLS]
LAST, ON_BALL = 20, (260, 120)


def test_clicks_and_boxes_select_in_one_picture_with_one_embedding(selector, monkeypatch):
    picture = PICTURES[LAST]
    assert iou(selector.select(picture, [Click(*ON_BALL)]), BALLS[LAST]) > 0.9
    monkeypatch.delattr(type(selector.sam), "embed")
    both = [Click(*ON_BALL), Click(265, 40)]
    assert iou(selector.select(picture.copy(), both), BALLS[LAST] | BOX) > 0.9
    assert iou(selector.select(picture / np.float32(255), [TrackedBox(236, 16, 58, 48)]), BOX) > 0.9
    assert not selector.select(picture, [Click(*ON_BALL, positive=False)]).any()


def test_an_object_is_followed_backwards_behind_a_wall_but_not_across_a_cut(selector, tmp_path):
    elsewhere = painted(texture(2, colour=(40, 110, 50)), (ellipse(60, 60, 18), RED))
    clip, reports = save(tmp_path / "in", [elsewhere] * 2 + PICTURES + [elsewhere]), []
    click = Click(*ON_BALL, LAST + 2)
    follow(clip, [click], tmp_path / "m", selector=selector, progress=lambda *a: reports.append(a))
    masks = read_masks(tmp_path / "m")
    assert not np.any(masks[:2] + masks[-1:])
    for mask, ball in zip(masks[2:-1], BALLS, strict=True):
        if ball.sum() > 400:
            assert iou(mask, ball) > 0.75
        elif not ball.any():
            assert not mask.any()
    assert reports == sorted(reports)
    assert reports[-1] == (24, 24)


def test_a_range_gets_only_its_masks_and_cancelling_leaves_nothing(selector, tmp_path):
    clip, clicks = save(tmp_path / "in", PICTURES), [Click(*ON_BALL, LAST)]
    follow(clip, clicks, tmp_path / "m", selector=selector, frames=range(18, 19))
    assert [file.name for file in (tmp_path / "m").iterdir()] == ["frame_000018.png"]
    assert iou(read_masks(tmp_path / "m")[0], BALLS[18]) > 0.8

    def cancel(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        follow(clip, clicks, tmp_path / "n", selector=selector, progress=cancel)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "m"]


def test_prompts_that_select_nothing_are_refused(selector, tmp_path, monkeypatch):
    monkeypatch.setattr(selector.sam, "full_side", 1024)
    clip = save(tmp_path / "in", [PICTURES[LAST - 1]])
    clicks = [Click(*ON_BALL), Click(*ON_BALL, positive=False)]
    with pytest.raises(InputError, match="260,120 selects nothing"):
        follow(clip, clicks, tmp_path / "m", selector=selector)


def test_clicks_combine_with_a_mask_and_a_box(selector, tmp_path):
    corner = rectangle(0, 0, 20, 20)
    pictures = [painted(each, (corner | corner[::-1], RED)) for each in PICTURES[-3:]]
    clip, given = save(tmp_path / "in", pictures), save(tmp_path / "given", [corner])
    options = {"mask": given.path, "boxes": ["0,160,20,20"], "selector": selector}
    inpaint_file(clip.path, tmp_path / "out", clicks=["260,120@2"], **options)
    for file in (tmp_path / "out").iterdir():
        blue, _, red = cv2.split(cv2.imread(str(file)).astype(int))
        assert (red - blue).max() < 100


def test_the_command_passes_its_options_on(selector, tmp_path):
    source = save(tmp_path / "in", PICTURES[:1]).path
    command = "inpaint", source, "-o", tmp_path / "out"
    assert "not:400,9 lies outside" in outframe(*command, "--click", "not:400,9").err
    assert "tracked box 1,1,5,5@3 is in frame 3" in outframe(*command, "--track", "1,1,5,5@3").err
    refusal = outframe(*command, "--click", "9,9", "--selector", source)
    assert refusal.status
    assert "SAM 2.1 model" in refusal.err


def test_tracking_agrees_with_the_video_session_of_transformers(selector, monkeypatch):
    """Both in float32 and at 256 pixels, which the session takes only from its configuration."""
    import torch
    import transformers

    config = transformers.Sam2VideoConfig.from_pretrained(DEFAULT_MODEL)
    config.image_size = config.prompt_encoder_config.image_size = 256
    config.vision_config.backbone_feature_sizes = [[64, 64], [32, 32], [16, 16]]
    config.memory_attention_rope_feat_sizes = [16, 16]
    model = transformers.Sam2VideoModel.from_pretrained(DEFAULT_MODEL, config=config).eval()
    pictures = [cv2.resize(picture, (256, 256)) for picture in PICTURES[:2]]
    mask = cv2.resize(BALLS[0].view(np.uint8), (256, 256)) > 0
    pixels = (np.stack(pictures) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    video = torch.tensor(pixels).float().permute(0, 3, 1, 2)
    session = transformers.Sam2VideoInferenceSession(video, 256, 256, dtype=torch.float32)
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.tensor(mask).float()[None, None])
    session.obj_with_new_inputs = [1]
    expected = [model(session, frame_idx=index) for index in (0, 1)][1].pred_masks.squeeze().numpy()

    monkeypatch.setattr("outframe.selection.sam._fast_type", lambda _: torch.float32)
    sam = Selector(device="cpu").sam
    first, second = (sam.embed(picture, 256) for picture in pictures)
    found = sam.recall(second, sam.memorise_mask(first, mask), ())
    assert (expected > 0).sum() > 30
    assert np.abs(found.logits - expected).mean() < 0.05
