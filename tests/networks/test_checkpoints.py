import subprocess
import sys
from pathlib import Path

import pytest
from networks import tiny
from networks.goldens import checkpoint, fgt_folder, seeded, torch

from outframe import InputError, networks


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        (networks.FlowLens, tiny.FLOWLENS),
        (networks.FGT, tiny.FGT),
        (networks.LAFC, networks.LAFCConfig(4, single=True, edge_head=False)),
        (networks.Discriminator, networks.DiscriminatorConfig(2, first_padding=2)),
    ],
)
def test_what_is_saved_loads_again(kind, config, tmp_path):
    network = kind(config)
    network.save(tmp_path / "any name.pth")
    loaded = kind.load(tmp_path / "any name.pth")
    assert loaded.config == config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)


def test_each_checkpoint_is_found_in_the_authors_folder():
    assert networks.FGT.find(fgt_folder()).name == "fgt.pth.tar"
    assert networks.LAFC.find(fgt_folder()).name == "lafc.pth.tar"
    assert networks.RAFT.find(fgt_folder()).name == "raft-things.pth"
    with pytest.raises(InputError, match="holds no FlowLens checkpoint"):
        networks.FlowLens.load(fgt_folder())


def test_a_choice_between_files_is_left_to_the_user(tmp_path):
    for name in ("FlowLens_re_In.pth", "FlowLens_re_Out.pth"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="several FlowLens checkpoints"):
        networks.FlowLens.load(tmp_path)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
@pytest.mark.parametrize("ours", [False, True])
def test_a_truncated_file_is_called_that(share, ours, tmp_path):
    whole = tiny.run_folder() / "lafc.safetensors" if ours else checkpoint("lafc")
    (tmp_path / whole.name).write_bytes(whole.read_bytes()[: int(share * whole.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        networks.LAFC.load(tmp_path / whole.name)


def test_missing_and_wrong_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.pth does not exist.*outframe train"):
        networks.FlowLens.load(tmp_path / "gone.pth")
    with pytest.raises(InputError, match="not a checkpoint of FlowLens: it lacks"):
        networks.FlowLens.load(checkpoint("lafc"))
    with pytest.raises(InputError, match="not a checkpoint of FlowLens, but of FGT"):
        networks.FlowLens.load(tiny.run_folder() / "fgt.safetensors")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"net.middle.0.featureConv.bias": None}, "no weights for dilated.0.bias"),
        ({"net.middle.0.featureConv.bias": torch.zeros(3)}, r"has shape \(3,\), not \(192,\)"),
        ({"net.middle.0.featureConv.bias": torch.full((192,), torch.nan)}, "NaN"),
        ({"net.extra": torch.zeros(1)}, "also holds extra"),
        ({"folder": Path("any")}, "holds Python objects"),
    ],
)
def test_altered_files_are_refused(change, message, tmp_path):
    torch.save({"model_state_dict": seeded("lafc") | change}, tmp_path / "lafc.pth.tar")
    with pytest.raises(InputError, match=message):
        networks.LAFC.load(tmp_path)


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(networks.checkpoints, "FORMAT_VERSION", "2")
        networks.LAFC(tiny.LAFC).save(tmp_path / "lafc.safetensors")
    with pytest.raises(InputError, match="format version 2"):
        networks.LAFC.load(tmp_path)


def test_without_pytorch_the_message_gives_the_install_command():
    script = (
        "import sys, outframe; outframe.Expander(); assert 'torch' not in sys.modules\n"
        "sys.modules['torch'] = None; outframe.Expander(engine='flowlens', weights='any.pth')"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "OutframeError: The networks need torch" in result.stderr
    assert 'pip install ".[networks]"' in result.stderr
