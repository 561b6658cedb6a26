import multiprocessing
import signal
import socket
import threading
import time

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from cli.commands import outframe
from networks.devices import needs_cuda
from networks.goldens import checkpoint
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training.footage import pan, plain, write_frames
from training.processes import run_command

from outframe import training
from outframe.networks import LAFC, FlowLens
from outframe.training.learner import Learner
from outframe.training.trainer import Trainer

COMMON = ["size=[48,48]", "validation_clips=2", "discriminator_width=2", "rate=1e-3"]
FLOWLENS = [
    *COMMON,
    "window=3",
    "references=1",
    "model={channels: 8, token_width: 8, blocks: 1, hidden_channels: 2, decoder_width: 4}",
    "model={deform_groups: 2, flow_width: 2}",
]
SETTINGS = {
    "flowlens": FLOWLENS,
    "flowlens-s": FLOWLENS,
    "lafc": [*COMMON, "model.width=2"],
    "fgt": [
        *COMMON,
        "window=2",
        "model={channels: 8, token_width: 8, flow_token_width: 4, pairs: 1, hidden_channels: 2}",
    ],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return plain(tmp_path_factory.mktemp("data"))


def command(name, data, run, steps, *more):
    settings = [part for each in SETTINGS[name] for part in ("--set", each)]
    words = "train", name, "--data", data, "-o", run, "--steps", steps, "--device", "cpu"
    return [str(word) for word in (*words, *settings, *more)]


def train(*arguments):
    result = outframe(*command(*arguments))
    assert result.status == 0, result.err
    return result.out


def refusal(*arguments):
    result = outframe(*command(*arguments))
    assert result.status == 1
    return result.err


def weights(run, name="flowlens-s"):
    return safetensors.torch.load((run / f"{name}.safetensors").read_bytes())


def spawn(words, **environment):
    """The command in another process. All are forked from one, so PyTorch is imported once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["outframe.cli.app", "outframe.training.setup", "torch._dynamo"])
    process = context.Process(target=run_command, args=(words, environment))
    process.start()
    return process


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train("flowlens-s", data, folder, 12)
    return folder


@pytest.mark.parametrize("name", ["flowlens", "flowlens-s", "fgt"])
def test_a_run_works_directly_in_expand_and_inpaint(name, data, tmp_path):
    run = tmp_path / "run"
    assert "held-out" in train(name, data, run, 1)
    short = write_frames(tmp_path / "short", pan(3))
    for verb, *what in (("expand", "--fov", 60), ("inpaint", "--box", "20,20,9,9")):
        result = outframe(
            verb, short, *what, "-o", tmp_path / verb, "--engine", name, "--weights", run
        )
        assert result.status == 0, result.err
        assert len(list((tmp_path / verb).iterdir())) == 3


def test_curves_and_pictures_are_logged(run):
    tags = EventAccumulator(str(run / "logs" / "flowlens-s")).Reload().Tags()
    losses = {f"loss/{name}" for name in ("hole", "valid", "flow", "adversarial", "discriminator")}
    assert set(tags["scalars"]) == {*losses, "rate", "validation/network", "validation/baseline"}
    assert tags["images"] == ["validation/samples"]


@pytest.mark.parametrize("name", ["flowlens-s", "lafc"])
def test_training_improves_on_unseen_video(name, data, tmp_path):
    settings = training.read_settings(None, SETTINGS[name])
    settings |= {"steps": 20, "rate": 3e-3, "linear_start": True, "validation_clips": 8}
    (report,) = training.train(name, data, tmp_path, settings=settings, device="cpu")
    assert report.after < report.before if name == "lafc" else report.after > report.before


def test_a_killed_run_resumes_to_the_same_weights(run, data, tmp_path):
    process = spawn(command("flowlens-s", data, tmp_path, 12, "--set", "save_minutes=0"))
    while process.is_alive() and not (tmp_path / "flowlens-s.safetensors").exists():
        time.sleep(0.005)
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert not torch.equal(weights(tmp_path)["split.weight"], weights(run)["split.weight"])
    train("flowlens-s", data, tmp_path, 12)
    for name in ("flowlens-s", "discriminator-flowlens-s"):
        torch.testing.assert_close(weights(tmp_path, name), weights(run, name), rtol=0, atol=0)


def test_muon_moves_a_kernel_equally_in_all_directions_and_resumes(data, tmp_path):
    muon = "--set", "optimiser=muon", "--set", "rate_drops=[]", "--set", "model.width=4"
    kernels = []
    for steps in (1, 2):
        train("lafc", data, tmp_path / "resumed", steps, *muon)
        kernels.append(weights(tmp_path / "resumed", "lafc")["dilated.3.weight"])
    singular = torch.linalg.svdvals((kernels[1] - kernels[0]).flatten(1))
    assert 0 < singular.max() < 2 * singular.median()
    train("lafc", data, tmp_path / "whole", 2, *muon)
    resumed, whole = (weights(tmp_path / name, "lafc") for name in ("resumed", "whole"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_two_processes_train_as_one_with_both_their_batches(data, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    # With one mask, the losses of half batches average to those of the whole.
    same = "--set", "masks=[outer]", "--set", "mask_rates=[0.2]", "--set", "linear_start=true"
    words = command("flowlens-s", data, tmp_path / "two", 3, *same, "--set", "batch=1")
    world = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    processes = [spawn(words, RANK=rank, LOCAL_RANK=rank, **world) for rank in "01"]
    try:
        assert [process.join(120) or process.exitcode for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    train("flowlens-s", data, tmp_path / "one", 3, *same)
    one, two = (weights(tmp_path / name)["decoder.fine.0.weight"] for name in ("one", "two"))
    torch.testing.assert_close(two, one, rtol=0, atol=2e-5)  # a step moves them by 1e-3


def test_a_step_waits_neither_for_its_batch_nor_for_its_losses(data, tmp_path, monkeypatch):
    """On a GPU, reading a value on the host would leave the device idle meanwhile."""
    loaded, reads, batch, step = threading.Event(), [], Trainer._batch, Learner.step

    def load(self, number):
        if number == 1:
            loaded.set()
        return batch(self, number)

    def learn(self, *arguments, **options):
        assert loaded.wait(60)  # the next batch, while the first step is held up
        reads.append(0)
        return step(self, *arguments, **options)

    def count(read):
        def counted(tensor):
            reads[-1:] = [sum(reads[-1:]) + 1]
            return read(tensor)

        return counted

    for name in ("item", "tolist", "__bool__"):
        monkeypatch.setattr(torch.Tensor, name, count(getattr(torch.Tensor, name)))
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 2)
    monkeypatch.setattr(Trainer, "_batch", load)
    monkeypatch.setattr(Learner, "step", learn)
    train("flowlens-s", data, tmp_path, 3)
    assert reads[-2] == 0 < reads[-1]  # the last step is logged


@needs_cuda
@pytest.mark.parametrize("name", ["flowlens-s", "fgt"])
def test_training_runs_on_cuda(name, data, tmp_path):
    settings = training.read_settings(None, [*SETTINGS[name], "steps=3", "precision=bfloat16"])
    report = training.train(name, data, tmp_path, settings=settings, device="cuda")[-1]
    assert np.isfinite(report.after)
    assert report.after != report.before


def test_the_cache_is_cleared_between_videos_only(data, tmp_path, monkeypatch):
    cleared, step = [], Learner.step

    def spy(self, batch, rate, *, new_video):
        cleared.append(new_video)
        return step(self, batch, rate, new_video=new_video)

    monkeypatch.setattr(Learner, "step", spy)
    train("flowlens-s", data, tmp_path, 6)
    assert cleared == [True, False, False, False, True, False]


def test_init_fine_tunes_with_the_checkpoints_own_size(run, data, tmp_path):
    words = "train", "flowlens-s", "--data", data, "--steps", 1, "--init", run, "--set", "rate=1e-6"
    assert outframe(*words, "-o", tmp_path).status == 0
    change = weights(tmp_path)["split.weight"] - weights(run)["split.weight"]
    assert 0 < change.abs().max() < 2e-6
    assert "its start" in outframe(*words, "-o", run, "--overwrite").err
    assert "in the checkpoint" in outframe(*words, "-o", tmp_path, "--set", "model.blocks=2").err


def test_runs_in_one_process_choose_their_own_precision(data, tmp_path):
    for precision in "bfloat16", "float32":
        train("lafc", data, tmp_path / precision, 1, "--set", f"precision={precision}")
        assert f"precision: {precision}" in (tmp_path / precision / "lafc.yaml").read_text()


def test_another_run_is_never_replaced_unasked(run, data, tmp_path):
    before = (run / "flowlens-s.safetensors").read_bytes()
    assert "batch is 2, not 3" in refusal("flowlens-s", data, run, 12, "--set", "batch=3")
    assert "12 steps already" in refusal("flowlens-s", data, run, 5)
    assert "data's checksum" in refusal("flowlens-s", plain(tmp_path / "more", 4), run, 12)
    assert (run / "flowlens-s.safetensors").read_bytes() == before
    (tmp_path / "flowlens-s.safetensors").write_bytes(before)
    assert "already exists" in refusal("flowlens-s", data, tmp_path, 1)
    train("flowlens-s", data, tmp_path, 1, "--overwrite", "--as-described")
    assert not FlowLens.load(tmp_path).config.reversed_flow


def test_the_saved_recipe_repeats_the_run(run, data):
    words = "train", "flowlens-s", "--data", data, "-o", run, "--config", run / "flowlens-s.yaml"
    assert "after 12 steps" in outframe(*words).out


def test_a_users_settings_in_the_run_folder_are_kept(data, tmp_path):
    (config := tmp_path / "lafc.yaml").write_text(text := "seed: 3  # the lucky one\n")
    train("lafc", data, tmp_path, 1, "--config", config)
    assert config.read_text() == text
    config.write_text("version: 2\n")
    assert "format version 2" in refusal("lafc", data, tmp_path, 1, "--config", config)


def test_every_bad_clip_is_named_before_training(tmp_path):
    data = plain(tmp_path / "data")
    (data / "empty.mp4").touch()
    picture = data / "clip1" / "7.png"
    picture.write_bytes(picture.read_bytes()[:200])
    message = refusal("lafc", data, tmp_path / "run", 1)
    assert all(part in message for part in ("2 of the 4", "empty.mp4", "7.png"))
    assert not (tmp_path / "run" / "logs").exists()


def test_divergence_is_reported_and_not_saved(data, tmp_path):
    assert "diverged" in refusal("lafc", data, tmp_path, 3, "--set", "rate=1e30")
    assert not LAFC.search(tmp_path)


def test_a_derived_set_and_a_blind_spot_train(data, tmp_path):
    assert outframe("dataset", data, "-o", tmp_path / "set", "--fov", 90).status == 0
    train("flowlens-s", tmp_path / "set" / "InnerSphere", tmp_path / "stored", 1)
    assert "- stored" in (tmp_path / "stored" / "flowlens-s.yaml").read_text()
    cv2.imwrite(str(tmp_path / "spot.png"), np.tri(48, 64, -20, np.uint8) * 255)
    train("flowlens-s", data / "clip0", tmp_path / "spot", 1, "--mask", tmp_path / "spot.png")


def test_raft_can_teach_and_goes_with_the_run(data, tmp_path):
    small = "--set", "batch=1", "--set", "validation_clips=1", "--set", "model.single=true"
    train("lafc", data, tmp_path, 1, "--set", f"teacher={checkpoint('raft', 'small_keys')}", *small)
    assert LAFC.load(tmp_path).config.flow_source == "raft"
    assert (tmp_path / "raft.safetensors").exists()
