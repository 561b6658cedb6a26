"""Replay on fixed buffers. With a CUDA device, these tests run on it too."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from networks.devices import DEVICES
from networks.goldens import torch

from outframe.networks import graphs
from outframe.networks.graphs import Replayed

pytestmark = pytest.mark.parametrize("device", DEVICES)


def watched(device):
    """A replayed function, and the inputs that Python code was called with."""
    calls = []

    def function(first, second):
        calls.append(first)
        return first + second, 2 * first

    return Replayed(function, torch.device(device)), calls


def test_results_follow_the_inputs_and_outlive_later_calls(device):
    replayed, calls = watched(device)
    inputs = [torch.full((3 + value % 2,), float(value), device=device) for value in range(8)]
    with torch.inference_mode():
        results = [replayed(each, each + 1) for each in inputs[:4]]
    results += [replayed(each, each + 1) for each in inputs[4:]]
    assert [(len(a), a[0].item(), b[0].item()) for a, b in results] == [
        (3 + value % 2, 2 * value + 1, 2 * value) for value in range(8)
    ]
    assert len({call.data_ptr() for call in calls[2:]}) == 2  # one buffer for each shape


def test_shapes_beyond_the_limit_and_bypassed_calls_run_directly(device, monkeypatch):
    monkeypatch.setattr(graphs, "_MOST_GRAPHS", 1)
    replayed, calls = watched(device)
    first, second = torch.ones(2, device=device), torch.ones(3, device=device)
    for tensor in (first, first, second, second):
        replayed(tensor, tensor)
    assert calls[-1] is second
    with graphs.bypassed():
        replayed(first, first)
    assert calls[-1] is first


def test_threads_share_the_buffers_without_mixing_their_results(device):
    replayed, _ = watched(device)

    def work(value):
        stream = torch.cuda.Stream() if device == "cuda" else None
        with torch.cuda.stream(stream):
            tensor = torch.full((100_000,), float(value), device=device)
            return replayed(tensor, tensor)[0].unique().tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [[2 * value] for value in range(40)]
