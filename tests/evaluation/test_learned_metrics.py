"""With the published VGG-16, which is downloaded, and random weights in the others' layouts."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from evaluation.footage import pan, save

from outframe import InputError
from outframe.evaluation import Results, Trial, evaluate

torch = pytest.importorskip("torch")
pytest.importorskip("lpips")


@pytest.fixture
def folders(tmp_path):
    for seed in range(3):
        save(tmp_path / "truth" / f"v{seed}", pan(seed, 4))
        save(tmp_path / "result" / f"v{seed}", [frame[::-1] // 2 for frame in pan(seed, 4)])
    return tmp_path / "result", tmp_path / "truth"


def test_lpips_equals_torchmetrics(tmp_path):
    from torchmetrics.functional.image.lpips import _LPIPS

    from outframe.evaluation.learned import Lpips

    torch.manual_seed(0)
    other = _LPIPS(pnet_rand=True)
    stored = {f"features.{k.partition('.')[2]}": v for k, v in other.net.state_dict().items()}
    torch.save(stored, tmp_path / "alexnet.pth")
    frames = pan(count=2)
    tensors = (torch.from_numpy(frame).permute(2, 0, 1)[None] / 255 for frame in frames)
    expected = other(*tensors, normalize=True).item()
    assert Lpips(tmp_path / "alexnet.pth")(*frames) == pytest.approx(expected, rel=1e-3)
    assert expected > 0.01


def test_lpips_on_the_published_vgg_is_the_papers_formula(tmp_path):
    import lpips
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open
    from torch.nn import functional as F

    truth, result = (cv2.resize(frame, (64, 64)) for frame in pan(count=2))
    pair = Results(save(tmp_path / "result", [result] * 2), save(tmp_path / "truth", [truth] * 2))
    scores = evaluate(pair, lpips="vgg")
    if "Cannot read" in scores.unavailable.get("lpips", ""):
        pytest.skip(scores.unavailable["lpips"])
    heads = torch.load(Path(lpips.__file__).with_name("weights") / "v0.1/vgg.pth", "cpu")
    pixels = (np.stack([truth, result]) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    maps, expected = torch.tensor(pixels).float().permute(0, 3, 1, 2), 0
    with safe_open(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"), "pt") as vgg:
        for stage, layers in enumerate([(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)]):
            for layer in layers:
                weights = (vgg.get_tensor(f"features.{layer}.{it}") for it in ("weight", "bias"))
                maps = F.conv2d(maps, *weights, padding=1).relu()
            difference = F.normalize(maps).diff(dim=0).square()
            expected += F.conv2d(difference, heads[f"lin{stage}.model.1.weight"]).mean().item()
            maps = F.max_pool2d(maps, 2)
    assert 0.02 < expected < 0.7
    assert scores.as_json()["lpips"] == pytest.approx(expected, rel=1e-3)
    assert scores.settings["lpips_network"] == "VGG-16"


def test_vfid_of_clips_against_themselves_is_zero(tmp_path, folders):
    from outframe.evaluation.i3d import build_i3d

    torch.manual_seed(0)
    stored = build_i3d().state_dict() | {"logits.conv3d.bias": torch.zeros(400)}
    torch.save(stored, weights := tmp_path / "i3d.pt")
    same, other = (evaluate(Results(each, folders[1]), vfid=weights) for each in folders[::-1])
    assert same.as_json()["vfid"] == pytest.approx(0, abs=1e-8)
    assert 1e-3 < other.as_json()["vfid"] < np.inf
    one = evaluate(Results(folders[0] / "v0", folders[1] / "v0"), vfid=weights)
    assert "two or more" in one.unavailable["vfid"]


def test_missing_or_wrong_weights_give_no_number(tmp_path, folders):
    (tmp_path / "wrong.pt").write_text("<html>Not found</html>")
    scores = evaluate(Results(*folders), lpips=tmp_path / "none.pth", vfid=tmp_path / "wrong.pt")
    assert (scores.as_json()["lpips"], scores.as_json()["vfid"]) == (None, None)
    assert "Cannot read" in scores.unavailable["lpips"]
    assert "does not hold the weights" in scores.unavailable["vfid"]


def test_flops_include_attention():
    from outframe.evaluation.flops import count_flops

    tokens, image, kernel = torch.ones(1, 2, 10, 8), torch.ones(1, 3, 6, 6), torch.ones(4, 3, 3, 3)
    attend = torch.nn.functional.scaled_dot_product_attention
    assert count_flops(lambda: attend(tokens, tokens, tokens)) == 2 * 2 * (2 * 10 * 10 * 8)
    assert count_flops(lambda: torch.conv2d(image, kernel)) == 2 * 16 * 4 * 27


@pytest.mark.parametrize("protocol", ["live", "online", "offline"])
def test_a_network_runs_each_protocol_and_reports_its_flops(tmp_path, protocol):
    from outframe.networks import FlowLens, FlowLensConfig

    sizes = {"channels": 16, "token_width": 16, "blocks": 1, "decoder_width": 8, "deform_groups": 2}
    torch.manual_seed(0)
    network = FlowLens(FlowLensConfig(48, 48, flow_network="none", **sizes))
    network.save(weights := tmp_path / "tiny.safetensors")
    data, engines = save(tmp_path / "clip", pan()), ["flowlens", "limited"]
    trial = Trial(data, engines, protocol, rates=[0.2], size=(48, 48), weights=weights)
    flowlens, limited = (method.means for method in evaluate(trial).methods.values())
    assert flowlens["gflops_per_frame"] > 0
    assert "gflops_per_frame" not in limited
    assert flowlens["psnr"] > limited["psnr"]  # an untrained network paints grey


def test_torchvisions_cached_weights_are_read_only_as_data(tmp_path, monkeypatch):
    from outframe.evaluation.learned import AlexNet_Weights, Lpips

    class Runs:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.delattr(torch.hub, "download_url_to_file")
    (cache := tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    torch.save(Runs(), cache / AlexNet_Weights.IMAGENET1K_V1.url.rpartition("/")[2])
    with pytest.raises(InputError, match="does not hold the weights"):
        Lpips("torchvision")
    assert not (tmp_path / "ran").exists()
