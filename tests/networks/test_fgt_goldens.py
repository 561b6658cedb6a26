import pytest
from networks.goldens import Golden, checkpoint, joined, key_table, recording, seeded, torch

from outframe import networks

FGT_MODULES = {
    "frame_endoder.layers.6": "encoder.stem",
    "frame_endoder.layers.8": "encoder.widen",
    **{f"frame_endoder.layers.{10 + 2 * i}": f"encoder.grouped.{i}" for i in range(3)},
    "frame_endoder": "encoder",
    "flow_encoder": "flow_encoder",
    "first_t_transformer.attention": "temporal.0.attention",
    "first_t_transformer.ffn": "temporal.0.feed_forward",
    "first_t_transformer": "temporal.0",
    "first_s_transformer.attention.global_extract_k": "spatial.0.attention.global_keys",
    "first_s_transformer.attention.global_extract_v": "spatial.0.attention.global_values",
    "first_s_transformer.attention": "spatial.0.attention",
    "first_s_transformer.ffn": "spatial.0.feed_forward",
    "first_s_transformer": "spatial.0",
    **{f"transformer.{i}.t_transformer": f"temporal.{i + 1}" for i in range(3)},
    **{f"transformer.{i}.s_transformer": f"spatial.{i + 1}" for i in range(3)},
    "vec2patch": "composite",
    "decoder.layer1": "decoder.coarse.0",
    "decoder.layer2": "decoder.coarse.1",
    "decoder.layer3": "decoder.fine.0",
}
LAFC_MODULES = {
    "encoder2.1.conv1": "to_half.0.space",
    "encoder2.1": "to_half.0",
    "encoder2.2": "to_half.1",
    "encoder4.0": "to_quarter.0",
    "encoder4.1": "to_quarter.1",
    "res_blocks.0": "deep",
    "condense2": "condense_half",
    "condense4_pre": "condense_quarter",
    "condense4_post": "condense_deep",
    **{f"middle.{i}": f"dilated.{i}" for i in range(4)},
    **{f"decoder2.{i}": f"from_quarter.{i}" for i in range(3)},
    **{f"decoder.{i}": f"from_half.{i}" for i in range(2)},
    "edgeDetector.projection": "edges.projection",
    "edgeDetector.mid_layer_2": "edges.residual.1",
}


@pytest.fixture(scope="module")
def fgt():
    return networks.FGT.load(checkpoint("fgt"))


@pytest.mark.parametrize("case", ["pad", "even", "batch", "native"])
def test_fgt_matches(fgt, case):
    golden = Golden("fgt")
    names = *FGT_MODULES.values(), "spatial.0.attention.flow_gate", "split", "flow_split"
    with recording(fgt, "|".join(names)) as calls:
        output = fgt(*(golden.tensor(f"{case}/in.{name}") for name in ("frames", "flows", "masks")))
    found = {f"net.{theirs}": joined(calls[ours]) for theirs, ours in FGT_MODULES.items()}
    # The gate is not computed on the padding, where it would be that of a zero token.
    logits, bias = (
        joined(calls["spatial.0.attention.flow_gate"]),
        fgt.spatial[0].attention.flow_gate.bias,
    )
    padding = 0, 0, 0, -logits.shape[2] % 8, 0, -logits.shape[1] % 8
    gate = (torch.nn.functional.pad(logits - bias, padding) + bias).sigmoid().detach()
    found |= {
        "net.patch2vec": joined(calls["split"]).movedim(4, 2),
        "net.f_patch2vec": joined(calls["flow_split"]).movedim(4, 2),
        "net.add_pos_emb": calls["spatial.0"][0][0][0],
        "net.first_s_transformer.attention.reweightFlow": gate,
        "out.frames": output,
    }
    for name in golden.outputs(f"{case}/"):
        golden.check(f"{case}/{name}", found[name])


def test_discriminator_matches_in_its_first_training_pass():
    golden = Golden("fgt")
    network = networks.Discriminator.load(checkpoint("fgt", "discriminator_keys")).train()
    with recording(network) as calls:
        golden.check("disc/out.scores", network(golden.tensor("disc/in.frames")))
    for layer in range(5):
        golden.check(f"disc/conv.{2 * layer}", joined(calls[f"layers.{layer}"]))


@pytest.mark.parametrize("case", ["a", "b", "single"])
def test_lafc_matches(case):
    golden = Golden("lafc")
    network = networks.LAFC.load(checkpoint("lafc", "single_keys" if case == "single" else "keys"))
    with recording(network) as calls:
        flow = network(golden.tensor(f"{case}/in.flows"), golden.tensor(f"{case}/in.masks"))
        outputs = {"out.flow": flow, "out.edge": network.edges(flow)}
    for name in golden.outputs(f"{case}/"):
        found = outputs[name] if name in outputs else joined(calls[LAFC_MODULES[name[4:]]])
        if "T" in golden.index[f"{case}/{name}"]["layout"]:
            found = found.unflatten(0, (-1, 3)).transpose(1, 2)
        golden.check(f"{case}/{name}", found)


def test_lafc_single_loads_without_its_edge_head(tmp_path):
    golden = Golden("lafc")
    state = {
        key: value for key, value in seeded("lafc", "single_keys").items() if "edge" not in key
    }
    torch.save({"model_state_dict": state}, tmp_path / "lafc_single.pth.tar")
    network = networks.LAFC.load(tmp_path / "lafc_single.pth.tar")
    with torch.no_grad():
        flow = network(golden.tensor("single/in.flows"), golden.tensor("single/in.masks"))
    golden.check("single/out.flow", flow)


def check_raft(path, case):
    golden = Golden("raft")
    first, second = (golden.tensor(f"in.image{n}") / 255 * 2 - 1 for n in (1, 2))
    with torch.no_grad():
        forward, backward = networks.RAFT.load(path)(first, second)
    golden.check(f"{case}/out.flow", forward, 2e-3)
    return backward


@pytest.mark.parametrize("size", ["large", "small"])
def test_raft_matches_from_either_format(size, tmp_path):
    check_raft(checkpoint("raft", f"{size}_keys"), size)
    names = {key: entry["torchvision"] for key, entry in key_table("raft", f"{size}_keys").items()}
    state = {
        names[key]: value for key, value in seeded("raft", f"{size}_keys").items() if names[key]
    }
    torch.save(state, tmp_path / "raft.pth")
    check_raft(tmp_path / "raft.pth", size)


def test_trained_raft_matches_and_finds_the_way_back(shared):
    backward = check_raft(shared / "reference/fgt/raft-small.safetensors", "small_trained")
    assert backward.flatten(2).median(2).values[0].tolist() == pytest.approx([-3, 2], abs=0.2)
