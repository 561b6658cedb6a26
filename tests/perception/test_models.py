"""Tiny Transformers models with random weights, loaded from folders as a user's would be."""

import json

import numpy as np
import pytest
from cli.commands import outframe
from evaluation.footage import pan, save

from outframe import InputError
from outframe.perception import load_detector, load_segmenter

transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The detector always finds a car in the middle, and the segmenter sees only road."""
    import torch

    folder, tf = tmp_path_factory.mktemp("models"), transformers
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4}
    config = tf.SegformerConfig(
        **sizes, num_attention_heads=[1] * 4, decoder_hidden_size=8, id2label={0: "sky", 1: "road"}
    )
    segformer = tf.SegformerForSemanticSegmentation(config)
    backbone = tf.ResNetConfig(**sizes, embedding_size=8, out_features=["stage4"])
    widths = {"d_model": 16, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "num_queries": 1}
    detr = tf.DetrForObjectDetection(
        tf.DetrConfig(
            backbone_config=backbone,
            encoder_layers=1,
            decoder_layers=1,
            id2label={0: "car"},
            **widths,
        )
    )
    for layer, bias in (
        (segformer.decode_head.classifier, [0.0, 9]),
        (detr.class_labels_classifier, [9.0, 0]),
        (detr.bbox_predictor.layers[-1], [0.0] * 4),
    ):
        layer.weight.data.zero_(), layer.bias.data.copy_(torch.tensor(bias))
    size = {"height": 64, "width": 64}
    for name, model, processor in (
        ("segmenter", segformer, tf.SegformerImageProcessor),
        ("detector", detr, tf.DetrImageProcessor),
        ("backbone", segformer.segformer, tf.SegformerImageProcessor),
    ):
        model.save_pretrained(folder / name), processor(size=size).save_pretrained(folder / name)
    return folder


def test_answers_come_in_the_pictures_own_pixels(models):
    ((box, label, _),) = load_detector(models / "detector")(pan()[0])
    assert (box, label) == ([24, 18, 72, 54], "car")
    assert np.array_equal(load_segmenter(models / "segmenter")(pan()[0]), np.ones((72, 96)))


def test_a_detection_under_the_least_score_is_weak(models):
    detector = load_detector(models / "detector", min_score=1)
    sure, weak = detector.graded(pan()[0])
    assert (detector(pan()[0]), sure, [label for _, label, _ in weak]) == ([], [], ["car"])


def test_the_wrong_kind_of_model_is_refused(models):
    with pytest.raises(InputError, match="Cannot load the detector"):
        load_detector(models / "segmenter")
    with pytest.raises(InputError, match="no trained segmenter"):
        load_segmenter(models / "backbone")


def test_both_commands(models, tmp_path):
    source, found = save(tmp_path / "in", pan(count=2)), tmp_path / "found.json"
    common = "--detector", models / "detector", "--segmenter", models / "segmenter", "--json", found
    run = outframe(
        "perceive", source, "-o", tmp_path / "a.mp4", "--fov", 60, "--by", "10%", *common
    )
    assert run.status == 0
    _, line = found.read_text().splitlines()
    (car,) = json.loads(line)["detections"]
    assert (car["label"], car["seen"], car["bearing"]) == ("car", 1, pytest.approx(0, abs=0.1))

    run = outframe("eval", "--data", source, "--rate", "10%", "--overwrite", *common)
    assert "mIoU unseen" in run.out
    assert list(json.loads(found.read_text())["methods"]) == ["recall", "limited"]
