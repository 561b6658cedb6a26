"""The folder of a run: weights to use, and the state to resume from."""

import json
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import yaml

from outframe.common.errors import InputError, OutputError
from outframe.media.staging import reporting, staged_file
from outframe.networks.checkpoints import State
from outframe.training.recipes import FREE, RECIPE_VERSION, Recipe

log = logging.getLogger(__name__)

FORMAT_VERSION = "1"
Notes = dict[str, Any]  # all that is not a tensor, as JSON
_HEADING = b"# outframe train rewrites a file that begins with this line."


@dataclass(frozen=True)
class RunFolder:
    """One network's files. Several networks can share a folder, as FGT and LAFC must."""

    folder: Path
    name: str

    @property
    def weights(self) -> Path:
        return self.folder / f"{self.name}.safetensors"

    @property
    def discriminator(self) -> Path:
        return self.folder / f"discriminator-{self.name}.safetensors"

    @property
    def state(self) -> Path:
        return self.folder / "resume" / f"state-{self.name}.safetensors"

    @property
    def logs(self) -> Path:
        return self.folder / "logs" / self.name

    @property
    def reels(self) -> Path:
        return self.folder / f".frames-{self.name}"

    def notes(self) -> Notes | None:
        """Those of the last saved state, if there is one."""
        if not self.state.exists():
            return None
        try:
            with safetensors.safe_open(self.state, "pt") as opened:
                metadata = opened.metadata() or {}
        except (OSError, safetensors.SafetensorError) as error:
            raise InputError(
                f"{self.state} is damaged. Restore it, or start a new run from the weights with "
                f"--init {self.weights}."
            ) from error
        if metadata.get("version") != FORMAT_VERSION:
            raise InputError(
                f"{self.state} has format version {metadata.get('version')}, but this outframe "
                f"reads version {FORMAT_VERSION}. Upgrade outframe."
            )
        notes: Notes = json.loads(metadata["notes"])
        return notes

    def check_continues(self, identity: Notes) -> None:
        """Refuse to replace what another run made. `identity` may name only some of its facts."""
        cure = "choose another output, or add --overwrite to start afresh"
        notes = self.notes()
        if notes is None:
            if self.weights.exists():
                raise OutputError(f"{self.weights} already exists. To keep it, {cure}.")
            return
        for key, value in identity.items():
            before = notes["identity"].get(key)
            if key not in FREE and before != value:
                raise OutputError(
                    f"{self.folder} holds a run whose {key} is {before}, not {value}. "
                    f"Repeat its command to resume it, {cure}."
                )
        if notes["step"] > identity["steps"]:
            raise OutputError(
                f"{self.folder} has had {notes['step']} steps already. Ask for more, {cure}."
            )

    def tensors(self) -> State:
        return safetensors.torch.load(self.state.read_bytes())

    def save(self, tensors: State, notes: Notes) -> None:
        tensors = {key: value.detach().cpu().contiguous() for key, value in tensors.items()}
        metadata = {"version": FORMAT_VERSION, "notes": json.dumps(notes)}
        _write(self.state, safetensors.torch.save(tensors, metadata))

    def save_recipe(self, recipe: Recipe) -> None:
        """Unless the user has a file of that name there, such as the one given as `--config`."""
        path = self.folder / f"{self.name}.yaml"
        with reporting(path):
            if path.exists() and not path.read_bytes().startswith(_HEADING):
                log.warning("%s is left as it is, so the whole recipe is not saved there.", path)
                return
        content = {"version": RECIPE_VERSION, **recipe.model_dump(mode="json")}
        _write(path, _HEADING + b"\n" + yaml.safe_dump(content, sort_keys=False).encode())

    def drop_reels(self) -> None:
        shutil.rmtree(self.reels, ignore_errors=True)


def _write(path: Path, content: bytes) -> None:
    with staged_file(path, overwrite=True) as staged, reporting(path):
        staged.write_bytes(content)
