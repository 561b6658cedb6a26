"""Running a network as a CUDA graph, which spares the host its thousands of kernel launches."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor

Tensors = tuple[Tensor, ...]
Function = Callable[..., Tensors]

_MOST_GRAPHS = 16  # of one function. Each keeps its buffers, so further shapes run without one
# PyTorch allows one capture at a time in a process, and in some versions no replay meanwhile.
_TURN = threading.Lock()
_BYPASSED = ContextVar("bypassed", default=False)


class _Graph(NamedTuple):
    """`replay` reads the input buffers and overwrites the output buffers."""

    inputs: Tensors
    outputs: Tensors
    replay: Callable[[], None]


class Replayed:
    """A function from tensors to tensors, replayed on fixed buffers once their shapes recur.

    The function may not read a tensor's value on the host, nor copy from the host. Threads may
    share it: each call's results are its own.
    """

    def __init__(self, function: Function, device: torch.device) -> None:
        self._function = function
        self._recorder = _CudaRecorder(device) if device.type == "cuda" else _Recorder()
        self._graphs: dict[object, _Graph] = {}
        self._met: set[object] = set()

    def __call__(self, *inputs: Tensor) -> Tensors:
        shapes = tuple((tensor.shape, tensor.dtype) for tensor in inputs)
        # Buffers that were made in a caller's inference mode could not be written outside it.
        with _TURN, torch.inference_mode(False), torch.no_grad(), self._recorder.in_order():
            is_due = shapes in self._met and len(self._graphs) < _MOST_GRAPHS
            if _BYPASSED.get() or not (is_due or shapes in self._graphs):
                self._met.add(shapes)
                return self._function(*inputs)
            if shapes not in self._graphs:
                buffers = tuple(tensor.clone() for tensor in inputs)
                self._graphs[shapes] = self._recorder.record(self._function, buffers)
            graph = self._graphs[shapes]
            for buffer, tensor in zip(graph.inputs, inputs, strict=True):
                buffer.copy_(tensor)
            graph.replay()
            return tuple(buffer.clone() for buffer in graph.outputs)


@contextmanager
def bypassed() -> Iterator[None]:
    """In this thread, call the functions themselves, so that their operations can be observed."""
    token = _BYPASSED.set(True)
    try:
        yield
    finally:
        _BYPASSED.reset(token)


class _Recorder:
    """For a device without graphs: a replay calls the function again."""

    def record(self, function: Function, inputs: Tensors) -> _Graph:
        outputs = function(*inputs)

        def replay() -> None:
            for buffer, result in zip(outputs, function(*inputs), strict=True):
                buffer.copy_(result)

        return _Graph(inputs, outputs, replay)

    @contextmanager
    def in_order(self) -> Iterator[None]:
        yield


class _CudaRecorder(_Recorder):
    """Its graphs share their working memory, as one's results are copied before the next runs."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._done = torch.cuda.Event()  # type: ignore[no-untyped-call]
        self._pool: Any = None

    def record(self, function: Function, inputs: Tensors) -> _Graph:
        # cuBLAS and cuDNN set themselves up for a thread and a stream, which no capture may do.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            function(*inputs)
        gc.collect()  # nor may a capture be interrupted by the freeing of another graph
        graph = torch.cuda.CUDAGraph()
        # It first waits for the whole device. Other threads may go on using theirs.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = function(*inputs)
        self._pool = graph.pool()
        return _Graph(inputs, outputs, graph.replay)

    @contextmanager
    def in_order(self) -> Iterator[None]:
        """Callers may be on CUDA streams of their own, where work is still queued."""
        with torch.cuda.device(self._stream.device):
            self._done.wait()
            yield
            self._done.record()
