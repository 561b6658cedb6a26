"""Running a GPU's code: on one if there is one, and on the CPU as nearly alike as can be."""

import pytest
from networks.goldens import torch
from torch.fx.experimental.proxy_tensor import make_fx

from outframe.networks import graphs, runtime

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def imitate_a_gpu(monkeypatch):
    """Take a GPU's routes and batches. As in a capture, a graph keeps only tensor operations.

    Returns the list to which each graph is added.
    """
    record, traces = graphs._Recorder.record, []

    def traced(recorder, function, inputs):
        traces.append(make_fx(lambda *tensors: function(*tensors))(*inputs))
        return record(recorder, traces[-1], inputs)

    monkeypatch.setattr(graphs._Recorder, "record", traced)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    monkeypatch.setattr(runtime, "batch_size", lambda *_: 3)
    return traces
