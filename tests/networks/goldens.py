"""Checkpoints in the authors' formats, with the seeded weights that the goldens were made with."""

import json
import re
import zlib
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason='needs the extra: pip install ".[networks]"')

REFERENCE = Path(__file__).parent / "reference"
_FOLDER = TemporaryDirectory()


def key_table(name, table="keys"):
    return json.loads((REFERENCE / f"{name}.keys.json").read_text())[table]


@cache
def _draw(key, shape, mean, std):
    noise = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    return torch.from_numpy(np.asarray(mean + std * noise.astype(np.float32)))


def seeded(name, table="keys", geometry=""):
    state = {}
    for key, entry in key_table(name, table).items():
        shape = tuple(entry.get(f"shape_{geometry}", entry["shape"]))
        if "std" in entry:
            state[key] = _draw(entry.get("same_as", key), shape, entry["mean"], entry["std"])
        else:
            state[key] = torch.zeros(shape, dtype=getattr(torch, entry["dtype"]))
    return state


@cache
def checkpoint(name, table="keys", geometry=""):
    """A file as the authors would have saved it."""
    state = seeded(name, table, geometry)
    path = Path(_FOLDER.name) / f"{name}-{table}-{geometry}.pth"
    if name in ("fgt", "lafc"):
        wrapper = "dist_state_dict" if table == "discriminator_keys" else "model_state_dict"
        state, path = {"epoch": 1, wrapper: state}, path.with_suffix(".pth.tar")
    torch.save(state, path)
    return path


class Golden:
    def __init__(self, name):
        self.arrays = dict(np.load(REFERENCE / f"{name}.golden.npz"))
        if "meta" in self.arrays:
            self.index = json.loads(str(self.arrays["meta"]))
        else:
            self.index = json.loads(str(self.arrays["index"]))["arrays"]

    def __getitem__(self, name):
        return self.arrays[name]

    def tensor(self, name):
        tensor = torch.from_numpy(self[name].astype(np.float32))
        repeat = self.index[name].get("repeat", 1)
        return tensor.repeat_interleave(repeat, -1).repeat_interleave(repeat, -2)

    def outputs(self, prefix):
        """The names, without the prefix, of all that is to be matched under it."""
        names = [name.removeprefix(prefix) for name in self.index if name.startswith(prefix)]
        assert names
        return [name for name in names if not name.startswith("in.")]

    def check(self, name, actual, atol=1e-4, rtol=0.0):
        entry = self.index[name]
        actual = np.asarray(actual)
        assert actual.size == np.prod(entry["shape"]), name
        kept = actual.ravel()[:: entry.get("step") or entry["stride"]]
        np.testing.assert_allclose(kept, self[name].ravel(), rtol, atol, err_msg=name)


@contextmanager
def recording(network, names=".*"):
    """Yields the (inputs, output) of each call of the modules whose names match.

    Keeping all of a large network's takes longer than running it.
    """
    calls = defaultdict(list)
    hooks = [
        module.register_forward_hook(lambda _, *call, name=name: calls[name].append(call))
        for name, module in network.named_modules()
        if re.fullmatch(names, name)
    ]
    try:
        with torch.no_grad():
            yield calls
    finally:
        for hook in hooks:
            hook.remove()


def joined(calls):
    return torch.cat([output for _, output in calls])


@cache
def fgt_folder():
    """Laid out like the authors' weights.zip, with RAFT beside it."""
    folder = Path(_FOLDER.name) / "fgt"
    files = {
        "weights/fgt/fgt.pth.tar": checkpoint("fgt"),
        "weights/lafc/lafc.pth.tar": checkpoint("lafc"),
        "weights/lafc_single/lafc_single.pth.tar": checkpoint("lafc", "single_keys"),
        "raft-things.pth": checkpoint("raft", "small_keys"),
    }
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).hardlink_to(file)
    return folder
