"""Loading Transformers models that a user names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError

from outframe.common.errors import InputError

_HIDDEN = {"disable": True}


def load_model(kind: Any, role: str, name: str | Path, **options: Any) -> Any:
    """A trained model of this class, from the hub or a folder. `role` names it in messages."""
    with loading(role, name):
        model, report = kind.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True, **options
        )
    # Transformers gives missing layers random weights, as in a classifier named by mistake.
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} is no trained {role}: it lacks {missing[0]}. {_cure(role)}")
    return model


@contextmanager
def loading(role: str, name: str | Path) -> Iterator[None]:
    """Report failures as the user's to mend, and hide the report on harmless spare keys."""
    logging: Any = transformers.logging
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    # The bar of a download is the hub's, and stays.
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | _HIDDEN))
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the {role} {name}: {cause} {_cure(role)}") from error
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def _cure(role: str) -> str:
    return f"Give a {role}'s name on the Hugging Face hub, or the folder it was saved in."
