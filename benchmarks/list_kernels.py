"""List the kernels that a first run compiles on the spare cores.

python benchmarks/list_kernels.py > src/outframe/cli/kernels.json
"""

import json

import cv2
import numpy as np
from numba import types

import outframe
from outframe.common import jit
from outframe.scenes import Scene, straight


def described(kind):
    """The inverse of `outframe.cli.precompiling.numba_type`."""
    if isinstance(kind, types.BaseNamedTuple):
        record = kind.instance_class
        return {f"{record.__module__}:{record.__name__}": list(map(described, kind))}
    if isinstance(kind, types.BaseTuple):
        return list(map(described, kind))
    if isinstance(kind, types.Array):
        assert kind == types.Array(kind.dtype, kind.ndim, "C")
        return f"{described(kind.dtype)}[{kind.ndim}]"
    return "boolean" if kind == types.boolean else str(kind)


def kernels_of(views):
    """One line for each that is called, in the order of their first calls."""
    lines, call = {}, jit._Kernel.__call__

    def noting(kernel, *args):
        arguments = [described(kernel.typeof_pyval(it)) for it in args]
        lines[json.dumps([f"{kernel.__module__}:{kernel.__name__}", arguments])] = None
        return call(kernel, *args)

    jit._Kernel.__call__ = noting
    list(views())
    jit._Kernel.__call__ = call
    return ",\n".join(lines)


cv2.setNumThreads(1)
camera = outframe.Camera.from_fov(320, 180, 90)
grain = np.random.default_rng(0).integers(16, size=(6, 1080, 1920, 3), dtype=np.uint8)
shots = zip(Scene(camera, straight()).clip(len(grain), rate=15), grain, strict=True)
frames = [cv2.add(cv2.resize(shot.image, (1920, 1080)), own) for shot, own in shots]
masks = np.zeros(grain.shape[:3], bool)
for number, mask in enumerate(masks):
    mask[600:900, 200 + 20 * number :][:, :400] = True
widening = kernels_of(lambda: outframe.expand(frames))
removal = kernels_of(lambda: outframe.inpaint(frames, masks))
print(f'{{"expand": [\n{widening}\n], "inpaint": [\n{removal}\n]}}')
