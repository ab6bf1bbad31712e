"""Tiny models of each task, and the post-processing of their outputs, written without Harrow's."""

import csv
import itertools
import json
import wave

import h5py
import numpy as np
import onnx
from deployed import node, save
from harness import harrow, session_of, statuses
from PIL import Image
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors


def search(out, model, data, *flags, evaluations=600, **how):
    budget = ("--spec-evaluations", evaluations, "--seed", 1, "--threads", 1)
    return harrow("run", "--model", model, "--data", data, *budget, "--out", out, *flags, **how)


def refusal(out, model, data, *flags):
    """What a run says that stops before its search."""
    said = search(out, model, data, *flags, status=2).stderr
    assert not (out / "results.csv").exists(), said
    return said


def outputs(model, sample):
    """Of ONNX Runtime for one sample, without the batch axis."""
    session = session_of(model.read_bytes())
    return [one[0] for one in session.run(None, {"x": np.float32(sample)[None]})]


def rows_that(flags):
    """Both kinds must occur, or a comparison with them would show little."""
    assert 0 < sum(flags) < len(flags)
    return {row for row, flag in enumerate(flags) if flag}


def broken(out):
    """Rows count from 0 here."""
    assert set(statuses(out)) <= {"broken", "survived", "misclassified"}
    return {row for row, status in enumerate(statuses(out)) if status == "broken"}


def exported(out, kind, load):
    harrow("export", out, "--format", kind, "--to", out / kind)
    found = {int(file.stem.split("-")[0]) - 1: load(file) for file in (out / kind).iterdir()}
    assert set(found) == broken(out)
    assert not list((out / kind).glob("*harmless*"))
    return found


def found_arrays(out, samples, radius):
    found = {row: x.reshape(samples[row].shape) for row, x in exported(out, "npy", np.load).items()}
    assert all(np.abs(x - samples[row]).max() <= radius + 1e-6 for row, x in found.items())
    return found


def stored_details(out):
    """Those of each row's last finding, with `task` parsed."""
    with h5py.File(out / "store.h5") as store:
        columns = (store[f"findings/{name}"][:] for name in ("row", "detail_stack", "detail_index"))
        rows = {
            int(row) - 1: {name: data[index] for name, data in store[f"details/{stack}"].items()}
            for row, stack, index in zip(*columns, strict=True)
        }
    return {row: one | {"task": json.loads(one["task"].tobytes())} for row, one in rows.items()}


def save_array(folder, samples):
    np.save(folder / "x.npy", np.float32(samples))
    return folder / "x.npy"


def corners(sample, radius):
    signs = np.array(list(itertools.product((-1, 1), repeat=sample.size)))
    return sample + radius * signs.reshape(-1, *sample.shape)


def linear(folder, weights, bias=0.0, last="Identity"):
    nodes = [node("MatMul", ["x", "w"], ["m"]), node("Add", ["m", "b"], ["s"]), node(last, ["s"], ["y"])]
    return save(folder / "linear.onnx", nodes, {"w": weights, "b": bias}, {"x": [1, len(weights)]})


def pixelwise(folder, weights, bias, sides, last=None):
    """Scores each pixel by its own colour. `weights` has a row for each class."""
    end = {"perm": [0, 2, 3, 1]} if last == "Transpose" else {}
    nodes = [node("Conv", ["x", "w", "b"], ["s"]), node(last or "Identity", ["s"], ["y"], **end)]
    constants = {"w": weights[..., None, None], "b": bias}
    return save(folder / "masks.onnx", nodes, constants, {"x": [1, weights.shape[1], *sides]})


def save_images(folder, images):
    """Each is 8-bit, with its channels first."""
    (folder / "images").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image.transpose(1, 2, 0)).save(folder / f"images/{number:02}.png")
    return folder / "images"


# Centres and sizes, in shares of the image. The first two overlap by an IoU of 0.82.
BOXES = np.array([[0.3, 0.3, 0.4, 0.4], [0.34, 0.3, 0.4, 0.4], [0.8, 0.7, 0.2, 0.4]])
SCORES = {"detr": 3, "yolov5": 3, "yolov8": 2, "yolov10": 2}


def sides_of(boxes):
    return np.concatenate([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], axis=1)


def detector(folder, kind, boxes=BOXES, drift=0.0, transposed=False):
    """Each row of its grey image gives one proposal's scores. With a `drift`, they move its box too."""
    height, width = len(boxes), SCORES[kind]
    base = (sides_of(boxes) if kind == "yolov10" else boxes) * (1 if kind == "detr" else [width, height] * 2)
    moves = drift * np.random.default_rng(0).normal(size=(width, 4)) * [1, 1, 0, 0]
    constants = {"axis": [1], "half": 0.5, "gain": 12.0, "base": base}
    constants["moves"] = moves[:, [0, 1, 0, 1]] if kind == "yolov10" else moves
    nodes = [
        node("Squeeze", ["x", "axis"], ["rows"]),
        node("Sub", ["rows", "half"], ["centred"]),
        node("Mul", ["centred", "gain"], ["logits"]),
        node("MatMul", ["centred", "moves"], ["moved"]),
        node("Add", ["moved", "base"], ["pred_boxes"]),
    ]
    shape = {"x": [1, 1, height, width]}
    if kind == "detr":
        return save(folder / "detr.onnx", nodes, constants, shape, ("logits", "pred_boxes"))
    nodes.append(node("Sigmoid", ["logits"], ["scores"]))
    if kind == "yolov10":
        nodes += [
            node("ReduceMax", ["scores"], ["best"], axes=[2]),
            node("ArgMax", ["scores"], ["place"], axis=2),
            node("Cast", ["place"], ["class"], to=onnx.TensorProto.FLOAT),
        ]
    parts = ["best", "class"] if kind == "yolov10" else ["scores"]
    order = [0, 2, 1] if (kind == "yolov8") != transposed else [0, 1, 2]
    nodes += [
        node("Concat", ["pred_boxes", *parts], ["all"], axis=2),
        node("Transpose", ["all"], ["y"], perm=order),
    ]
    return save(folder / f"{kind}.onnx", nodes, constants, shape)


def iou(one, other):
    shared = max(min(one[2], other[2]) - max(one[0], other[0]), 0)
    shared *= max(min(one[3], other[3]) - max(one[1], other[1]), 0)
    return shared / (sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - shared)


def objects_in(kind, results, cutoff=None, suppression=None):
    """(score, class, box) of each, the most confident first, as Hugging Face and Ultralytics have them."""
    table = np.float64(results[0].T if kind == "yolov8" else results[0])
    if kind == "detr":
        boxes, scores = sides_of(results[1]), (np.exp(table) / np.exp(table).sum(1, keepdims=True))[:, :-1]
    elif kind == "yolov10":
        boxes, scores = table[:, :4], table[:, 4:5] * np.eye(2)[table[:, 5].astype(int)]
    else:
        boxes = sides_of(table[:, :4])
        scores = table[:, 4:] if kind == "yolov8" else table[:, 4:5] * table[:, 5:]
    proposals = zip(scores.max(1).tolist(), scores.argmax(1).tolist(), boxes.tolist(), strict=True)
    suppression = suppression or {"yolov5": 0.45, "yolov8": 0.7}.get(kind, 1)
    kept = []
    for score, label, box in sorted(proposals, key=lambda one: -one[0]):
        is_hidden = any(own == label and iou(box, other) > suppression for _, own, other in kept)
        if score > (cutoff or (0.5 if kind == "detr" else 0.25)) and not is_hidden:
            kept.append((score, label, box))
    return kept


def events_between(before, after, watched=None, overlap=0.5):
    def unmatched(these, those):
        return [a for a in these if not any(a[1] == b[1] and iou(a[2], b[2]) >= overlap for b in those)]

    def meets(one, others):
        return any(iou(one[2], other[2]) >= overlap for other in others)

    lost, new = unmatched(before, after), unmatched(after, before)
    events = {"relabel" if meets(one, new) else "vanish" for one in unmatched(before[:watched], after)}
    return events | {"appear" for one in new if not meets(one, lost)}


RATE = 16000
STEP = 1 / 32768
TOKENS = ["<pad>", "|", "A", "B", "C"]


def save_clip(path, values, rate=RATE, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(np.asarray(values) / STEP).astype("<i2").tobytes())
    return path


def load_clip(path, rate=RATE):
    with wave.open(str(path)) as file:
        assert file.getparams()[:3] == (1, 2, rate)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") * STEP


def listener(folder, bias=None, tokens_last=True):
    """A CTC model of open length. A frame has one value for each token, which is ten times its score."""
    count = len(TOKENS)
    nodes = [
        node("Unsqueeze", ["x", "axis"], ["row"]),
        node("Conv", ["row", "w", "b"], ["scores"], strides=[count]),
        node("Transpose", ["scores"], ["y"], perm=[0, 2, 1] if tokens_last else [0, 1, 2]),
    ]
    constants = {
        "axis": [1],
        "w": 10 * np.eye(count)[:, None],
        "b": np.zeros(count) if bias is None else bias,
    }
    return save(folder / "listener.onnx", nodes, constants, {"x": ["batch", "length"]})


def words_of(path):
    letters = "".join(TOKENS[token] for token, _ in itertools.groupby(path) if token != 0)
    return " ".join(letters.replace("|", " ").split())


WORDS = ["a", "good", "bad", "film", "food", "not", "so", "the", "mood", "dull", "fun", "café", "sad"]


def word_pieces():
    """As BERT's."""
    letters = "abcdefghijklmnopqrstuvwxyz好"
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    known = [*special, *letters, *"[].,!-@=", *(f"##{one}" for one in letters), *WORDS, "cafe"]
    vocabulary = {token: number for number, token in enumerate(dict.fromkeys(known))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(special)
    return tokenizer


def byte_pairs():
    """As RoBERTa's."""
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = [splitter.pre_tokenize_str(space + word)[0][0] for space in (" ", "") for word in WORDS]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in words for end in range(1, len(word))))
    special = ["<s>", "<pad>", "</s>"]
    known = dict.fromkeys([*special, *sorted(splitter.alphabet()), *map("".join, merges)])
    tokenizer = Tokenizer(models.BPE({token: number for number, token in enumerate(known)}, merges))
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.add_special_tokens(special)
    return tokenizer


class Reader:
    """A tokenizer, and a random model that sums up its tokens. Whole words weigh most.

    A `length` is the only one that the model takes, and makes each place count differently."""

    def __init__(
        self,
        folder,
        tokenizer,
        length=None,
        has_mask=True,
        classes=2,
        seed=0,
        side="right",
        special_weight=0.1,
        pools=True,
    ):
        random = np.random.default_rng(seed)
        tokens = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
        weights = np.array([1 if token.lstrip("Ġ") in WORDS[1:] else 0.1 for token in tokens])[:, None]
        weights[list(tokenizer.get_added_tokens_decoder())] = special_weight
        constants = {"table": weights * random.normal(size=(len(tokens), 6)), "axis": [1], "last": [2]}
        constants["places"] = random.uniform(0.5, 1.5, (length, 1)) if length else 1.0
        constants["head"] = random.normal(size=(6, classes))
        masking = [
            node("Cast", ["attention_mask"], ["flags"], to=onnx.TensorProto.FLOAT),
            node("Unsqueeze", ["flags", "last"], ["column"]),
            node("Mul", ["hidden", "column"], ["masked"]),
        ]
        nodes = [
            node("Gather", ["table", "input_ids"], ["rows"]),
            node("Mul", ["rows", "places"], ["placed"]),
            node("Tanh", ["placed"], ["hidden"]),
            *(masking if has_mask else []),
            node("ReduceSum", ["masked" if has_mask else "hidden", "axis"], ["sum"], keepdims=0),
            node("MatMul", ["sum" if pools else "masked", "head"], ["y"]),
        ]
        self.inputs = ["input_ids", "attention_mask"][: 1 + has_mask]
        port = (onnx.TensorProto.INT64, [1, length] if length else ["batch", "length"])
        used = {name: value for name, value in constants.items() if has_mask or name != "last"}
        self.model = save(folder / "reader.onnx", nodes, used, dict.fromkeys(self.inputs, port))
        if length:
            pad = next(token for token in tokens if token in ("[PAD]", "<pad>"))
            tokenizer.enable_padding(
                direction=side, pad_id=tokenizer.token_to_id(pad), pad_token=pad, length=length
            )
            tokenizer.enable_truncation(length)
        self.tokenizer, self.file = tokenizer, folder / "tokenizer.json"
        tokenizer.save(str(self.file))

    def scores(self, texts):
        session = session_of(self.model.read_bytes())
        encoded = [(tuple(one.ids), tuple(one.attention_mask)) for one in self.tokenizer.encode_batch(texts)]
        feeds = {one: dict(zip(self.inputs, np.array(one)[:, None], strict=False)) for one in set(encoded)}
        known = {one: session.run(["y"], feed)[0][0] for one, feed in feeds.items()}
        return np.array([known[one] for one in encoded])

    def search(self, out, data, *flags, edits=1, **how):
        return search(out, self.model, data, "--tokenizer", self.file, "--edits", edits, *flags, **how)


def single_edits(text):
    """By printable ASCII and the text's own characters."""
    letters = ["", *{*map(chr, range(32, 127)), *text}]
    places = itertools.product(range(len(text) + 1), letters, (0, 1))
    return sorted({text[:at] + letter + text[at + gone :] for at, letter, gone in places} - {text, ""})


def edit_distance(one, other):
    costs = list(range(len(other) + 1))
    for letter in one:
        earlier, costs = costs, [costs[0] + 1]
        for place, theirs in enumerate(other):
            costs.append(min(earlier[place] + (letter != theirs), earlier[place + 1] + 1, costs[-1] + 1))
    return costs[-1]


def exported_table(out):
    harrow("export", out, "--to", out / "csv")
    with (out / "csv/counterexamples.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
