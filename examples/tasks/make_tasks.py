"""Makes this folder's models and data, for docs/tasks.md. Their weights are set by formula, not trained.

source scripts/env && python examples/tasks/make_tasks.py
"""

import json
import string
import wave
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper
from PIL import Image
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

FOLDER = Path(__file__).parent
SIDE, CELL = 16, 4
RATE, FRAME = 16000, 64
TOKENS = ["<pad>", "|", "A", "B", "C"]
MOODS = {"good": 2, "fine": 1, "funny": 1.5, "bad": -2, "dull": -1.5, "slow": -1, "film": 0, "food": 0}
REVIEWS = {
    "a good film": 1,
    "good, funny and fine": 1,
    "slow but funny": 1,
    "bad food": 0,
    "a dull film with a fine end": 0,
    "dull, slow and bad": 0,
}

node = helper.make_node


def save(
    name: str, nodes: list[onnx.NodeProto], weights: dict[str, ArrayLike], shape: list[int | str]
) -> None:
    """Its input is the first node's operand that is no weight, and its output the last node's."""
    source = next(operand for operand in nodes[0].input if operand not in weights)
    kind = onnx.TensorProto.INT64 if source == "input_ids" else onnx.TensorProto.FLOAT
    arrays = {key: np.asarray(value) for key, value in weights.items()}
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(source, kind, shape)],
        [onnx.ValueInfoProto(name=nodes[-1].output[0])],
        [
            numpy_helper.from_array(a.astype(np.float32) if a.dtype == float else a, key)
            for key, a in arrays.items()
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(onnx.shape_inference.infer_shapes(model), FOLDER / f"{name}.onnx")


def make_scenes() -> None:
    """A red and a green square on grey, each fainter from one scene to the next."""
    random = np.random.default_rng(0)
    (FOLDER / "scenes").mkdir(exist_ok=True)
    for number, strength in enumerate((120, 100, 80, 60, 50, 40), 1):
        image = random.normal(120, 2, (SIDE, SIDE, 3))
        for colour, cell in enumerate(random.choice((SIDE // CELL) ** 2, 2, replace=False)):
            top, left = (CELL * place for place in divmod(cell, SIDE // CELL))
            image[top : top + CELL, left : left + CELL, colour] += strength
        Image.fromarray(image.round().astype(np.uint8)).save(FOLDER / f"scenes/{number}.png")
    (FOLDER / "colours.txt").write_text("red\ngreen\n")


def make_image_models() -> None:
    """Each looks at how much redder or greener a place is than its other channels."""
    image: list[int | str] = [1, 3, SIDE, SIDE]
    tints = 30 * np.array([[1, -0.5, -0.5], [-0.5, 1, -0.5]])[:, :, None, None]
    cells = node("Conv", ["image", "w", "b"], ["cells"], strides=[CELL, CELL])
    weights: dict[str, ArrayLike] = {"w": np.tile(tints, (CELL, CELL)) / CELL**2, "b": [-4.0, -4.0]}

    strongest = node("ReduceMax", ["cells"], ["logits"], axes=[2, 3], keepdims=0)
    save("tagger", [cells, strongest, node("Sigmoid", ["logits"], ["tags"])], weights, image)
    save("embedder", [cells, node("Flatten", ["cells"], ["embedding"])], weights | {"b": [0.0, 0.0]}, image)

    centres = np.reshape(np.meshgrid(*[np.arange(CELL / 2, SIDE, CELL)] * 2), (1, 2, -1))
    boxes = np.concatenate([centres, np.full_like(centres, CELL)], axis=1)
    head = [
        node("Reshape", ["cells", "shape"], ["logits"]),
        node("Sigmoid", ["logits"], ["scores"]),
        node("Concat", ["boxes", "scores"], ["output0"], axis=1),
    ]
    save("yolo", [cells, *head], weights | {"shape": [1, 2, -1], "boxes": boxes}, image)

    pixels = node("Conv", ["image", "w", "b"], ["scores"])
    save("segmenter", [pixels], {"w": [0 * tints[0], *tints], "b": [0.0, -4, -4]}, [1, 3, "height", "width"])

    # The margin is 0 or more where the red area, in pixels, is at most half a square.
    area = [
        node("Sigmoid", ["scores"], ["red"]),
        node("ReduceSum", ["red"], ["area"], keepdims=0),
        node("Sub", ["least", "area"], ["margin"]),
    ]
    save("margin", [pixels, *area], {"w": 2 * tints[:1], "b": [-8.0], "least": CELL**2 / 2}, image)


def make_speech() -> None:
    """Each token but the blank is a tone, and the model scores a frame by its amplitude at each."""
    phases = 2 * np.pi * np.outer(4 * np.arange(len(TOKENS)), np.arange(FRAME)) / FRAME
    tones = np.sin(phases)
    nodes = [
        node("Unsqueeze", ["sound", "axis"], ["row"]),
        node("Conv", ["row", "w", "b"], ["scores"], strides=[FRAME]),
        node("Transpose", ["scores"], ["logits"], perm=[0, 2, 1]),
    ]
    weights: dict[str, ArrayLike] = {"axis": [1], "w": 10 * tones[:, None], "b": [4.0, 0, 0, 0, 0]}
    save("listener", nodes, weights, [1, "length"])
    (FOLDER / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(TOKENS)}) + "\n")
    (FOLDER / "clips").mkdir(exist_ok=True)
    for number, (words, level) in enumerate({"A|CAB": 0.014, "ABBA": 0.02, "BAC|CA": 0.2}.items(), 1):
        sound = level * np.concatenate([tones[[TOKENS.index(letter), 0]].ravel() for letter in words])
        with wave.open(str(FOLDER / f"clips/{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(np.round(32768 * sound).astype("<i2").tobytes())


def make_reviews() -> None:
    """The model adds up the moods of a review's words."""
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    tokens = [*special, ",", *string.ascii_lowercase, *(f"##{one}" for one in string.ascii_lowercase), *MOODS]
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(special)
    (FOLDER / "tokenizer.json").write_text(tokenizer.to_str() + "\n")
    table = np.outer([MOODS.get(token, -0.01) for token in tokens], [-1, 1])
    nodes = [
        node("Gather", ["table", "input_ids"], ["moods"]),
        node("ReduceSum", ["moods", "axis"], ["logits"], keepdims=0),
    ]
    save("sentiment", nodes, {"table": table, "axis": [1]}, ["batch", "length"])
    lines = [f"{text}\t{label}\n" for text, label in REVIEWS.items()]
    (FOLDER / "reviews.tsv").write_text("".join(["text\tlabel\n", *lines]))


if __name__ == "__main__":
    make_scenes()
    make_image_models()
    make_speech()
    make_reviews()
