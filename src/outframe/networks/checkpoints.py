"""Finding, reading and writing checkpoints. They are only ever read as data."""

import json
import os
import pickle
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from outframe.common.errors import InputError
from outframe.media.staging import reporting, staged_file

State = dict[str, Tensor]
Renames = Sequence[tuple[str, str]]

FORMAT_VERSION = "1"
_SUFFIXES = (".safetensors", ".pth", ".pt", ".tar")


class Network(nn.Module):
    """A network that is built from a config dataclass, and stored together with it."""

    config: Any
    config_type: ClassVar[type]
    file_pattern: ClassVar[str]  # matches its checkpoint's lower-case path within a folder
    source: ClassVar[str]  # a sentence on where to get a checkpoint

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read the authors' checkpoint, or one from `save`, or find either in a folder.

        The variant and size are read from the file. The network is on the CPU, in evaluation mode.
        """
        file = cls.find(path)
        state, metadata = _read(file)
        wrong = f"{file} is not a checkpoint of {cls.__name__}"
        if metadata.get("network", cls.__name__) != cls.__name__:
            raise InputError(f"{wrong}, but of {metadata['network']}. {cls.source}")
        try:
            if "network" in metadata:
                config = cls.config_type(**json.loads(metadata["config"]))
            else:
                config, state = cls.from_published(state)
            with torch.device("meta"):  # spares drawing weights that are about to be replaced
                network = cls(config)
        except KeyError as error:
            raise InputError(f"{wrong}: it lacks {error.args[0]}. {cls.source}") from error
        except (TypeError, ValueError, IndexError, RuntimeError, InputError) as error:
            raise InputError(f"{wrong}: its sizes do not fit ({error}). {cls.source}") from error
        if fault := _mismatch(state, network.state_dict()):
            raise InputError(f"{wrong}: {fault}. {cls.source}")
        if broken := [key for key, value in state.items() if not value.sum().isfinite()]:
            raise InputError(
                f"{file} holds NaN or infinity in {broken[0]}. "
                "If its training diverged, use an earlier checkpoint."
            )
        network.load_state_dict({key: state[key].contiguous() for key in state}, assign=True)
        return network.eval()

    @classmethod
    def find(cls, path: str | os.PathLike[str]) -> Path:
        """The checkpoint that `path` is, or that lies at most two folders below it."""
        path = Path(path).expanduser()
        if not path.exists():
            raise InputError(f"{path} does not exist. {cls.source}")
        found = cls.search(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no {cls.__name__} checkpoint. {cls.source}")
        if len(found) > 1:
            raise InputError(
                f"{path} holds several {cls.__name__} checkpoints, such as {found[0].name} "
                f"and {found[1].name}. Keep one there, or name the file."
            )
        return found[0]

    @classmethod
    def search(cls, folder: Path) -> list[Path]:
        """The shallowest files in a folder that are named like this network's checkpoints."""
        for depth in range(3):
            if found := [
                file
                for file in sorted(folder.glob("[!.]*/" * depth + "[!.]*"))
                if file.suffix in _SUFFIXES
                and re.search(cls.file_pattern, file.relative_to(folder).as_posix().lower())
            ]:
                return found
        return []

    @classmethod
    def from_published(cls, state: State) -> tuple[Any, State]:
        """The config that the authors' tensors imply, and those tensors in our names and order."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights and config as safetensors, replacing any file there in one step."""
        metadata = {
            "network": type(self).__name__,
            "version": FORMAT_VERSION,
            "config": json.dumps(asdict(self.config)),
        }
        state = {key: value.cpu().contiguous() for key, value in self.state_dict().items()}
        with staged_file(Path(path), overwrite=True) as staged, reporting(Path(path)):
            staged.write_bytes(safetensors.torch.save(state, metadata))


def renamed(state: State, renames: Renames) -> State:
    """Apply each (pattern, replacement) in turn to every key."""
    for pattern, replacement in renames:
        state = {re.sub(pattern, replacement, key): value for key, value in state.items()}
    return state


def count_of(state: State, pattern: str) -> int:
    """How many keys match the pattern in full."""
    return sum(re.fullmatch(pattern, key) is not None for key in state)


def _read(file: Path) -> tuple[State, dict[str, str]]:
    metadata: dict[str, str] = {}
    try:
        with file.open("rb") as stream:
            is_safetensors = stream.read(9)[8:] == b"{"  # its JSON header, after the length
        if is_safetensors:
            with safetensors.safe_open(file, "pt") as opened:
                metadata = opened.metadata() or {}
            content = safetensors.torch.load(file.read_bytes())
        else:
            content = torch.load(file, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from error
    except Exception as error:  # damage surfaces as almost any exception
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise InputError(
                f"{file} holds Python objects, which could run code when loaded. "
                "Save its tensors alone, as a state dict."
            ) from error
        raise InputError(
            f"{file} is truncated, damaged or not a checkpoint ({file.stat().st_size:,} bytes). "
            "Download or copy it again, and unpack it if it is an archive."
        ) from error
    if "network" in metadata and metadata.get("version") != FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {metadata.get('version')}, but this outframe reads "
            f"version {FORMAT_VERSION}. Upgrade outframe."
        )
    return _tensors(content), metadata


def _tensors(content: object, prefix: str = "") -> State:
    """The tensors in nested dicts, by their dotted paths, less the wrappers that say nothing."""
    if isinstance(content, Tensor):
        key = re.sub(r"^(model_state_dict\.)?(module\.)?", "", prefix.removesuffix("."))
        return {key: content.float() if content.is_floating_point() else content}
    entries = content.items() if isinstance(content, dict) else ()
    parts = (_tensors(value, f"{prefix}{key}.") for key, value in entries)
    return {key: tensor for part in parts for key, tensor in part.items()}


def _mismatch(state: State, expected: State) -> str | None:
    for key, value in expected.items():
        if key not in state:
            return f"it has no weights for {key}"
        if state[key].shape != value.shape:
            return f"{key} has shape {tuple(state[key].shape)}, not {tuple(value.shape)}"
    return next((f"it also holds {key}" for key in state if key not in expected), None)
