"""Hugging Face's models go in as they are. These are tiny, and have random weights."""

import json
import string
import wave

import harrow
import numpy as np
import onnx
import pytest
import transformers
from PIL import Image
from torch.utils.data import DataLoader

import torch
from torch import nn

BUDGET = {"spec_evaluations": 300, "seed": 1, "quiet": True}
TEXTS = ["a good film", ' "bad",\tand\ndull ', "text", "so so " * 9, "naïve"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    return tmp_path


def ports_of(run):
    """By name, the sizes of the file's inputs and outputs, with 0 for an open one."""
    graph = onnx.load(next(run.folder.glob("inputs/model-*"))).graph
    ports = (*graph.input, *graph.output)
    return {port.name: [size.dim_value for size in port.type.tensor_type.shape.dim] for port in ports}


def letters():
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    tokens += [f"##{letter}" for letter in string.ascii_lowercase]
    return transformers.BertTokenizer(vocab={token: number for number, token in enumerate(tokens)})


def text_model(kind="Bert", **more):
    config = getattr(transformers, f"{kind}Config")(
        **SIZES, vocab_size=57, max_position_embeddings=32, initializer_range=0.5, **more
    )
    return transformers.AutoModelForSequenceClassification.from_config(config).eval().requires_grad_(False)


def logits_of(model, tokenizer, text, limit=32):
    return model(**tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")).logits[0]


@pytest.mark.parametrize(("kind", "limit", "batch"), [("Bert", 32, 0), ("Roberta", 30, 0), ("GPT2", 32, 1)])
def test_a_classifier_and_its_tokenizer_give_texts_that_fool_them(kind, limit, batch):
    """RoBERTa has fewer positions than it says, and this GPT-2 has no padding, and so takes no batches."""
    model, tokenizer = text_model(kind, id2label={0: "sour", 1: "sweet"}), letters()
    tokenizer.model_input_names = ["input_ids", "attention_mask", *["token_type_ids"] * (kind == "Bert")]
    labels = [logits_of(model, tokenizer, text, limit).argmax().item() for text in TEXTS]
    tokenizer(TEXTS, padding="max_length", truncation=True, max_length=4)  # which it remembers
    named = [(text, model.config.id2label[label]) for text, label in zip(TEXTS, labels, strict=True)]
    run = harrow.run(model, named, tokenizer=tokenizer, edits=2, **BUDGET)
    assert run.clean_accuracy == 1
    assert ports_of(run) == {name: [batch, 0] for name in tokenizer.model_input_names} | {
        "logits": [batch, 2]
    }
    saved = json.loads(next(run.folder.glob("inputs/tokenizer-*")).read_text())
    assert saved["truncation"]["max_length"] == limit
    assert run.counterexamples
    for row, found in run.counterexamples.items():
        assert found["original"] == TEXTS[row - 1]
        assert logits_of(model, tokenizer, found["X"], limit).argmax() != labels[row - 1]
    assert "taken for s" in run.report().read_text()


def test_a_model_with_several_labels_keeps_its_tags_and_a_loader_may_give_the_texts():
    model, tokenizer = text_model(num_labels=3, problem_type="multi_label_classification"), letters()
    tags = [logits_of(model, tokenizer, text) > 0 for text in TEXTS]
    tags[1] = ~tags[1]
    run = harrow.run(
        model, DataLoader(list(zip(TEXTS, tags, strict=True)), 2), tokenizer=tokenizer, edits=1, **BUDGET
    )
    assert run.results.query("status == 'misclassified'").index.tolist() == [2]
    assert run.counterexamples
    for found in run.counterexamples.values():
        assert (
            found["task"]["after"] == (logits_of(model, tokenizer, found["X"]) > 0).nonzero().ravel().tolist()
        )


def save_images(folder, *sizes):
    folder.mkdir()
    for number, size in enumerate(sizes):
        pixels = np.random.default_rng(number).integers(256, size=(*size, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return folder


def test_a_detector_keeps_its_outputs_names_and_its_images_sizes(desk):
    backbone = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8], depths=[1], layer_type="basic", out_features=["stage1"]
    )
    layers = {
        f"{part}_{key}": size
        for part in ("encoder", "decoder")
        for key, size in (("layers", 1), ("ffn_dim", 16), ("attention_heads", 2))
    }
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=5, id2label={0: "cat", 1: "dog"}, **layers
    )
    model = transformers.DetrForObjectDetection(config).eval().requires_grad_(False)
    model.class_labels_classifier.bias[-1] = 3
    images = save_images(desk / "images", (24, 32), (36, 20))
    example = torch.rand(1, 3, 32, 32)
    run = harrow.run(
        model, images, example=example, task="detect", epsilon=0.1, check_reading=False, **BUDGET
    )
    ports = ports_of(run)
    assert (ports["pixel_values"], ports["logits"], ports["pred_boxes"]) == (
        [1, 3, 0, 0],
        [1, 5, 3],
        [1, 5, 4],
    )
    assert next(run.folder.glob("inputs/classes-*")).read_text().split() == ["cat", "dog"]
    assert set(run.results["status"]) <= {"broken", "survived"}


def scripted():
    torch.jit.script(nn.Conv2d(3, 3, 1)).save("scripted.pt")
    return torch.jit.load("scripted.pt")


class Halving(nn.Module):
    """It takes only even sides."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 3, 2, stride=2)

    def forward(self, x):
        return x + nn.functional.interpolate(self.conv(x), scale_factor=2)


class Fickle(nn.Conv2d):
    """An export keeps only one of its branches."""

    def forward(self, x):
        return super().forward(x if x.shape[2] < 18 else 1 - x)


@pytest.mark.parametrize(
    ("module", "sizes"),
    [
        (lambda: nn.Conv2d(3, 3, 1), [(12, 20), (22, 10)]),
        (scripted, [(12, 20), (22, 10)]),
        (Halving, [(16, 16)] * 2),
        (lambda: Fickle(3, 3, 1), [(16, 16)] * 2),
    ],
)
def test_sizes_are_open_only_where_the_export_holds_for_others(module, sizes, desk):
    module, images = module(), save_images(desk / "images", (12, 20), (22, 10))
    run = harrow.run(module, images, example=torch.rand(1, 3, 16, 16), task="segment", epsilon=0.2, **BUDGET)
    assert [found["X"].shape[2:] for found in run.counterexamples.values()] == sizes
    for found in run.counterexamples.values():
        assert np.array_equal(module(torch.tensor(found["X"]))[0].argmax(0), found["mask_after"])


def test_labels_count_under_tags_and_are_not_even_read_under_other_tasks():
    module, samples = nn.Linear(6, 3).requires_grad_(False), torch.rand(4, 6)
    tags = (module(samples) > 0).int().tolist()
    tags[2][0] ^= 1
    run = harrow.run(
        module, DataLoader(list(zip(samples, tags, strict=True)), 3), task="tags", epsilon=0.1, **BUDGET
    )
    assert run.results.query("status == 'misclassified'").index.tolist() == [3]
    ragged = torch.utils.data.Subset(
        [(x, [{"box": "?"}] * place) for place, x in enumerate(samples)], range(4)
    )
    assert len(harrow.run(module, ragged, task="embed", epsilon=0.1, **BUDGET).results) == 4


def test_clips_of_different_lengths_share_a_run_and_a_processor_says_how_they_are_read(desk):
    (desk / "vocab.json").write_text(
        json.dumps({t: n for n, t in enumerate(["<pad>", "<s>", "</s>", "<unk>", *"|ABC"])})
    )
    processor = transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(sampling_rate=8000),
        transformers.Wav2Vec2CTCTokenizer("vocab.json"),
    )
    convolutions = {"conv_dim": [8, 8], "conv_kernel": [10, 8], "conv_stride": [5, 8]}
    positions = {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    config = transformers.Wav2Vec2Config(
        **SIZES, **convolutions, **positions, vocab_size=8, initializer_range=0.5
    )
    model = transformers.Wav2Vec2ForCTC(config).eval().requires_grad_(False)
    model.lm_head.bias[1:4] = -100
    (desk / "clips").mkdir()
    for length in (600, 900):
        with wave.open(f"clips/{length}.wav", "wb") as clip:
            clip.setparams((1, 2, 8000, 0, "NONE", ""))
            clip.writeframes(np.random.default_rng(0).integers(-3000, 3000, length, np.int16))
    example = torch.randn(1, 800)
    run = harrow.run(
        model, "clips", example=example, tokenizer=processor, task="transcribe", epsilon=0.01, **BUDGET
    )
    assert [found["X"].size for found in run.counterexamples.values()] == [600, 900]
    for found in run.counterexamples.values():
        logits = model(**processor(found["X"][0], sampling_rate=8000, return_tensors="pt")).logits
        assert processor.decode(logits[0].argmax(1)).split() == found["task"]["after"].split()
        assert found["task"]["after"] != found["task"]["before"]


def test_a_margin_gets_a_models_outputs_and_its_target_as_the_model_gives_them():
    model = transformers.ViTModel(transformers.ViTConfig(**SIZES, image_size=8, patch_size=4))
    model, images = model.eval().requires_grad_(False), torch.rand(2, 3, 8, 8)

    def margin(outputs, target):
        return 0.99 - torch.cosine_similarity(outputs.pooler_output, target.pooler_output)

    run = harrow.run(model, {"pixel_values": images}, margin=margin, epsilon=0.2, **BUDGET)
    assert len(run.counterexamples) == 2
    for row, found in run.counterexamples.items():
        assert margin(model(torch.tensor(found["X"])), model(images[[row - 1]])) > -1e-6
