import numpy as np
import pytest
from networks.goldens import Golden, fgt_folder

from outframe import Origin
from outframe.engines.learned import FGTEngine
from outframe.engines.learned.fgt.blending import integrate, with_enclosed
from outframe.engines.learned.fgt.flows import laplace_fill
from outframe.engines.learned.fgt.propagation import Propagation, gradient_hole
from outframe.engines.learned.resizing import Resized


def floats(array):
    return list(array.astype(np.float32))


@pytest.mark.parametrize(
    ("case", "flows", "propagate"),
    [
        ("grid", "grid", Propagation(5)),
        ("strict", "grid", Propagation(1)),
        ("free_exact", "free", Propagation(5)),
        ("free_q32", "free", Propagation(5, subpixels=32)),
    ],
)
def test_propagation_and_blending_match(case, flows, propagate):
    golden = Golden("propagation")
    pictures, holes = floats(golden["in.frames"]), list(golden["in.masks"] > 0)
    both = floats(golden[f"in.{flows}.forward"]), floats(golden[f"in.{flows}.backward"])
    rows = []
    for picture, hole, carried in zip(
        pictures, holes, propagate(pictures, holes, *both), strict=True
    ):
        gap, closed = gradient_hole(hole), with_enclosed(carried.unreached, np.zeros_like(hole))
        blended, remaining = integrate(picture, hole, carried.gradients, closed, 1e-3)
        gradients, blended = carried.gradients * gap[..., None], blended * hole[..., None]
        rows.append((gap, carried.unreached, closed, remaining, gradients / 255, blended / 255))
    gaps, unreached, closed, remaining, gradients, blended = map(np.stack, zip(*rows, strict=True))
    golden.check("G", gaps, 0)
    golden.check(f"{case}/unreached", unreached, 0)
    golden.check(f"{case}/unreached_closed", closed, 0)
    golden.check(f"{case}/out.remaining", remaining, 0)
    golden.check(f"{case}/gx", gradients[..., :3], 1e-5)
    golden.check(f"{case}/gy", gradients[..., 3:], 1e-5)
    golden.check(f"{case}/out.frames", blended)


def test_laplace_fill_matches():
    golden = Golden("propagation")
    filled = map(laplace_fill, floats(golden["in.grid.forward"]), golden["in.masks"] > 0)
    golden.check("laplace/out.forward", list(filled))


def pipeline_inputs(golden, case):
    holes = golden[f"{case}/M"] > 0
    frames, forward, backward = (
        golden[f"{case}/in.{x}"] for x in ("frames", "forward", "backward")
    )
    y, x = (np.subtract(holes.shape[1:], frames.shape[1:3]) // 2).tolist()
    frames, forward, backward = (
        np.pad(video, ((0, 0), (y, y), (x, x), (0, 0))) for video in (frames, forward, backward)
    )
    shots = [
        Resized.of(image, hole, hole.shape[::-1]) for image, hole in zip(frames, holes, strict=True)
    ]
    return shots, list(zip(floats(forward), floats(backward), strict=True))


@pytest.mark.parametrize("case", ["removal", "extrapolation"])
def test_pipeline_matches(case):
    golden = Golden("pipeline")
    shots, flows = pipeline_inputs(golden, case)
    options = {"device": "cpu", "precision": "float32", "as_published": True}
    engine = FGTEngine(fgt_folder(), **options)
    golden.check(f"{case}/Q", engine.flow_holes(shots), 0)
    completed = engine.complete_flows(shots, flows)
    golden.check(f"{case}/completed.forward", [pair[0] for pair in completed])
    golden.check(f"{case}/completed.backward", [pair[1] for pair in completed])
    for sampler, subpixels in (("exact", None), ("q32", 32)):
        engine = FGTEngine(fgt_folder(), subpixels=subpixels, **options)
        views = list(map(Resized.view, shots, engine.paint(shots, completed, range(len(shots)))))
        invented = [view.origin == Origin.INVENTED for view in views]
        golden.check(f"{case}/{sampler}/remaining", invented, 0)
        frames = np.array([view.image for view in views], int)
        golden.check(f"{case}/{sampler}/out.frames", frames, 1)
        assert np.mean(frames != golden[f"{case}/{sampler}/out.frames"]) < 0.002
