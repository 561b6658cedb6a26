"""Whether a FlowLens trained here draws on other frames: panning.py FOLDER [KEY=VALUE ...]

Random textures slide up by the height of a hole along the top edge. So all that the hole hides was
seen a frame earlier, and none of it later. A clip's second frame can take it from the first, and
the first only from the clip before, through the hub.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from outframe.media import write_video
from outframe.networks import FlowLens
from outframe.training import read_settings, train
from outframe.training.tasks.base import as_maps, signed, smooth_fill

SIDE, SPEED, BLUR = 48, 8, 2.5  # pixels: of a frame, from frame to frame, and of the noise
CONTRAST = 45 * 2 * np.sqrt(np.pi) * BLUR  # leaves a deviation of 45 levels after the blur
TRAINING_FRAMES, TEST_VIDEOS, TEST_CLIPS = 3000, 16, 6
HOLE = np.broadcast_to(np.arange(SIDE)[:, None] < SPEED, (SIDE, SIDE))


def pan(seed, frames):
    """Symmetric, since the published recipe mirrors each clip, but not the hub's cache."""
    noise = np.random.default_rng(seed).normal(128, CONTRAST, (SIDE + SPEED * frames, SIDE // 2, 3))
    blurred = cv2.GaussianBlur(np.hstack([noise, noise[:, ::-1]]), (0, 0), BLUR)
    texture = blurred.clip(0, 255).astype(np.uint8)
    return np.stack([texture[SPEED * index :][:SIDE] for index in range(frames)])


def trained(folder, changes):
    folder.mkdir(parents=True, exist_ok=True)
    video, mask = folder / "pan.mkv", folder / "hole.png"
    if not video.exists():
        write_video(video, pan(0, TRAINING_FRAMES), rate=25)
        cv2.imwrite(str(mask), HOLE * np.uint8(255))
    settings = read_settings(Path(__file__).with_suffix(".yaml"), changes)
    start = time.process_time()
    train("flowlens-s", video, folder, settings=settings, mask=mask, as_described=True)
    print(f"Training took {(time.process_time() - start) / 60:.1f} minutes of processor time.")
    return FlowLens.load(folder)


@torch.no_grad()
def filled(network, own, others, *, hub=True):
    """Each frame of `own` but the first clip's, filled among the frames of `others`."""
    cache, clips = None, []
    for clip, other in zip(own.split(2, 1), others.split(2, 1), strict=True):
        mixed = [
            torch.where(torch.eye(2).bool()[i, :, None, None, None], clip, other) for i in (0, 1)
        ]
        clips.append(torch.stack([network(mixed[i], 2, cache).frames[:, i] for i in (0, 1)], 1))
        cache = network(other, 2, cache).cache if hub else None
    return torch.cat(clips[1:], 1)


def report(label, fill, truth):
    """PSNR in the hole: the mean over the videos, with its standard error."""
    errors = (fill - truth)[..., :SPEED, :].square()
    groups = errors, errors[:, 0::2], errors[:, 1::2]
    scores = [10 * torch.log10(4 / each.flatten(1).mean(1)) for each in groups]
    cells = (f"{each.mean():.2f} ± {each.std() / len(each) ** 0.5:.2f}" for each in scores)
    print(f"| {label} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("changes", nargs="*", help="to panning.yaml, such as model.hub=none")
    arguments = parser.parse_args()
    network = trained(arguments.folder, arguments.changes)
    truth = as_maps(signed(np.stack([pan(1 + i, 2 * TEST_CLIPS) for i in range(TEST_VIDEOS)])))
    masks = torch.tensor(HOLE).float().expand_as(truth[:, :, :1])
    seen, scored = truth * (1 - masks), truth[:, 2:]
    print("| | All frames | First of a clip | Second |\n| --- | --- | --- | --- |")
    report("Smooth fill", smooth_fill(truth, masks)[:, 2:], scored)
    report("FlowLens", filled(network, seen, seen), scored)
    report("Other frames from another video", filled(network, seen, seen.roll(1, 0)), scored)
    report("The hub's cache cleared", filled(network, seen, seen, hub=False), scored)


if __name__ == "__main__":
    main()
