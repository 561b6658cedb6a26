import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import texture

from outframe.fill import poisson


def test_true_gradients_give_back_the_picture():
    picture = np.float32(texture(90, 130))
    hole = np.hypot(*(np.indices((90, 130)) - 30)) < 50  # over two borders
    across, down = (np.roll(picture, -1, axis) - picture for axis in (1, 0))
    blanked = np.where(hole[..., None], np.nan, picture)
    assert poisson.blend(blanked, hole, across, down) == pytest.approx(picture, abs=0.2)


def test_a_laplace_fill_keeps_a_harmonic_function():
    y, x = np.indices((70, 60), np.float32)
    field = np.dstack([x * y, x * x - y * y]) / 50
    hole = np.zeros((70, 60), bool)
    hole[5:60, 8:50] = True
    assert poisson.blend(field, hole, tolerance=1e-3) == pytest.approx(field, abs=0.01)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_any_weights_give_the_least_squares_answer(height, width, seed):
    rng = np.random.default_rng(seed)
    values, gradients_across, gradients_down = rng.normal(size=(3, height, width, 4)).astype(
        np.float32
    )
    data_weights, across, down = np.exp(rng.normal(size=(3, height, width))).astype(np.float32)
    data_weights[1:][rng.random((height - 1, width)) < 0.7] = 0
    data_weights[rng.random((height, width)) < 0.1] = np.inf

    def differences(count):
        return np.diff(np.eye(count), axis=0)

    matrix = np.vstack(
        [
            np.eye(height * width),
            np.kron(np.eye(height), differences(width)),
            np.kron(differences(height), np.eye(width)),
        ]
    )
    parts = np.minimum(data_weights, 1e9), across[:, :-1], down[:-1]
    weights = np.sqrt(np.concatenate(parts, axis=None), dtype=float)[:, None]
    wanted = np.vstack(
        [a.reshape(-1, 4) for a in (values, gradients_across[:, :-1], gradients_down[:-1])]
    )
    expected = np.linalg.lstsq(weights * matrix, weights * wanted, rcond=None)[0].reshape(
        values.shape
    )
    solved = poisson.solve(
        values, data_weights, across, down, gradients_across, gradients_down, 1e-5
    )
    assert solved == pytest.approx(expected, abs=1e-3)
