import numpy as np
import pytest

from outframe.fill.isophotes import continue_edges
from outframe.fill.pyramid import push_pull


def evidence_of(grey, hole):
    return np.float32(np.dstack([grey] * 3 + [np.ones_like(grey)]) * 100 * ~hole[..., None])


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (33, 47)])
def test_one_known_pixel_colours_everything(shape):
    hole = np.ones(shape, bool)
    hole[0, 0] = False
    assert push_pull(evidence_of(np.full(shape, 70.0), hole))[..., :3] == pytest.approx(
        70, rel=1e-3
    )


@pytest.mark.parametrize("slope", [0, 0.5, -1])
def test_a_straight_edge_is_carried_across_a_hole(slope):
    y, x = np.indices((128, 128)) - 64
    grey = 50 + 150 * np.clip((y - slope * x) / 3 + 0.5, 0, 1)
    hole = np.hypot(x, y) < 24
    plain, guided = (
        np.abs(push_pull(evidence_of(grey, hole), *steps)[..., 0] - grey)[hole].mean()
        for steps in ((), (None, continue_edges))
    )
    assert guided < 0.7 * plain
