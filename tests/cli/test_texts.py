"""Sentences and their edits. Each finding is tokenized anew from its exported file."""

import shutil

import numpy as np
import pytest
from harness import MODEL, harrow, peak_mebibytes, results, statuses, stored_ids, summary
from task_models import (
    WORDS,
    Reader,
    broken,
    byte_pairs,
    edit_distance,
    exported,
    exported_table,
    refusal,
    rows_that,
    single_edits,
    word_pieces,
)

# More than a sentence here has edits that give other tokens.
EVERY_EDIT = 6000


def sentences(seed, count=8, words=(2, 5)):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(*words))) for _ in range(count)]


def save_lines(folder, lines, name="texts.txt"):
    (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder / name


def found_texts(out, texts, edits=1):
    found = exported(out, "txt", lambda file: file.read_bytes().decode())
    assert all(edit_distance(texts[row], text) <= edits for row, text in found.items())
    return found


def flips(reader, text):
    return bool((reader.scores(single_edits(text)).argmax(1) != reader.scores([text]).argmax()).any())


@pytest.mark.parametrize(
    ("make", "length", "has_mask", "engine", "ranks"),
    [
        (word_pieces, None, True, "auto", 0),
        (word_pieces, None, False, "simd", 0),
        (word_pieces, 6, True, "torch", 0),
        (byte_pairs, None, True, "auto", 2),
        (byte_pairs, 12, False, "ort", 0),
    ],
)
def test_one_edit_breaks_what_trying_every_edit_does(tmp_path, out, make, length, has_mask, engine, ranks):
    reader = Reader(tmp_path, make(), length, has_mask)
    texts = [*sentences(0, 6), "好 café", "so 😀 Bad!"]
    reader.search(
        out,
        save_lines(tmp_path, texts),
        "--engine",
        engine,
        "--no-check-reading",
        evaluations=EVERY_EDIT,
        ranks=ranks,
    )
    assert broken(out) == rows_that([flips(reader, text) for text in texts])
    for row, text in found_texts(out, texts).items():
        assert len(set(reader.scores([text, texts[row]]).argmax(1))) == 2
    assert all("tried all" in row["message"] for row in results(out) if row["status"] == "survived")
    harrow("replay", out)


def classes_of(reader, texts):
    return reader.scores(texts).argmax(1)


def check_flips(reader, out, texts, edits=1):
    found = found_texts(out, texts, edits)
    assert found
    assert all(len(set(classes_of(reader, [text, texts[row]]))) == 2 for row, text in found.items())
    return found


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path, word_pieces())


@pytest.mark.parametrize(("make", "seed"), [(word_pieces, 1), (byte_pairs, 2)])
def test_more_edits_break_more_and_give_a_curve(tmp_path, out, make, seed):
    reader, texts = Reader(tmp_path, make(), seed=seed), sentences(seed, 6, (5, 8))
    data = save_lines(tmp_path, texts)
    reader.search(out, data, "--no-check-reading", edits="1,6", evaluations=EVERY_EDIT)
    curve = np.genfromtxt(out / "curve.csv", delimiter=",", names=True)
    holding = 1 - len(rows_that([flips(reader, text) for text in texts])) / len(texts)
    assert curve["robust_accuracy"][-2:] == pytest.approx([holding, 0], abs=1e-5)
    check_flips(reader, out, texts, 6)
    harrow("replay", out)


def test_padding_on_the_left_is_refused(tmp_path, out):
    reader = Reader(tmp_path, word_pieces(), 16, side="left")
    data = save_lines(tmp_path, sentences(0))
    assert "left" in refusal(out, reader.model, data, "--tokenizer", reader.file, "--edits", 1)


def test_a_model_without_a_mask_gets_the_tokenizers_padding(tmp_path, out):
    tokenizer, texts = word_pieces(), ["so good", "bad film", "fun", "sad"]
    tokenizer.enable_padding(length=12)
    reader = Reader(tmp_path, tokenizer, has_mask=False, special_weight=1)
    reader.search(out, save_lines(tmp_path, texts), evaluations=EVERY_EDIT)
    assert broken(out) == {row for row, text in enumerate(texts) if flips(reader, text)}


def test_a_long_text_without_spaces_is_not_tokenized_whole_for_each_edit(tmp_path, out):
    reader = Reader(tmp_path, byte_pairs())
    text = "".join(map(chr, 0x4E00 + np.random.default_rng(0).integers(0, 100, 200)))
    files = ("--model", reader.model, "--tokenizer", reader.file, "--data", save_lines(tmp_path, [text]))
    assert (
        peak_mebibytes("run", *files, "--edits", 1, "--evaluations", 20, "--threads", 1, "--out", out) < 300
    )
    assert summary(out)["evaluations"] >= 20


def test_special_tokens_are_neither_made_nor_unmade(tmp_path, out):
    reader = Reader(tmp_path, word_pieces(), special_weight=30)
    texts = ["good [SEP] film", "bad [SEP film", "[CLS]", "fun [CL] [PAD]", "sad [SEP] [CLS] so"]

    def special(text):
        return [token for token in reader.tokenizer.encode(text).ids if token in (0, 2, 3)]

    reader.search(out, save_lines(tmp_path, texts), evaluations=EVERY_EDIT)
    assert any(flips(reader, text) for text in texts)
    for row, text in enumerate(texts):
        allowed = [one for one in single_edits(text) if special(one) == special(text)]
        assert (row in broken(out)) == (len(set(classes_of(reader, [text, *allowed]))) == 2)


def test_a_text_that_a_spreadsheet_would_run_is_searched_and_exported(tmp_path, out, reader):
    texts = [f"{mark}{text}" for mark, text in zip("@-=+" * 2, sentences(0), strict=True)]
    reader.search(out, save_lines(tmp_path, texts), evaluations=EVERY_EDIT)
    assert broken(out) == rows_that([flips(reader, text) for text in texts])
    check_flips(reader, out, texts)


def test_a_target_is_reached(tmp_path, out):
    reader, texts = Reader(tmp_path, word_pieces(), classes=3), sentences(3)
    others = [text for text in texts if classes_of(reader, [text]) != 2]
    reader.search(out, save_lines(tmp_path, others), "--target", 2, evaluations=EVERY_EDIT)
    assert broken(out) == rows_that([2 in classes_of(reader, single_edits(text)) for text in others])
    assert set(classes_of(reader, list(found_texts(out, others).values()))) == {2}


def turned(before, after):
    return after @ before / np.linalg.norm(after, axis=-1) / np.linalg.norm(before) < 0.5


RULES = {
    "tags": (3, (), lambda before, after: ((before > 0) != (after > 0)).any(-1)),
    "embed": (4, ("--min-cosine", 0.5), turned),
    "margin": (1, (), lambda before, after: after[..., 0] >= 0),
}


@pytest.mark.parametrize("task", RULES)
def test_a_task_on_texts_breaks_what_trying_every_edit_does(tmp_path, out, task):
    width, flags, breaks = RULES[task]
    reader = Reader(tmp_path, word_pieces(), classes=width)
    texts = [*sentences(1, 4), *(" ".join([word] * 4) for word in ("bad", "fun", "so"))]
    reader.search(out, save_lines(tmp_path, texts), "--task", task, *flags, evaluations=EVERY_EDIT)
    own = reader.scores(texts)
    possible = [
        breaks(one, reader.scores(single_edits(text))).any() for one, text in zip(own, texts, strict=True)
    ]
    assert broken(out) == rows_that(possible)
    assert all(breaks(own[row], reader.scores([text])[0]) for row, text in found_texts(out, texts).items())
    harrow("replay", out)


@pytest.mark.parametrize(
    "flags", [(), ("--task", "embed", "--outputs", "y"), ("--task", "tags", "--outputs", "y")]
)
def test_outputs_for_each_token_are_refused(tmp_path, out, flags):
    reader = Reader(tmp_path, word_pieces(), pools=False)
    data = save_lines(tmp_path, ["so good", "the bad film is not fun"])
    assert "'y'" in refusal(out, reader.model, data, "--tokenizer", reader.file, "--edits", 1, *flags)


def test_an_edit_that_leaves_no_token_is_no_fault_of_the_model(tmp_path, out):
    tokenizer = word_pieces()
    tokenizer.post_processor = None
    reader, texts = Reader(tmp_path, tokenizer), ["a", "so", "bad bad bad bad"]
    reader.search(out, save_lines(tmp_path, texts), edits=2)
    check_flips(reader, out, texts, 2)


def test_a_run_resumes_and_follows_its_tokenizer(tmp_path):
    (tmp_path / "old").mkdir()
    reader, texts = Reader(tmp_path / "old", word_pieces()), sentences(0, 6)
    reader.search(tmp_path / "old/run", save_lines(tmp_path / "old", texts), evaluations=20)
    first = stored_ids(tmp_path / "old/run")
    harrow("run", "--resume", "--out", tmp_path / "old/run", "--spec-evaluations", EVERY_EDIT)
    assert set(first) <= set(stored_ids(tmp_path / "old/run"))
    assert broken(tmp_path / "old/run") == rows_that([flips(reader, text) for text in texts])

    reader.tokenizer.normalizer = None
    reader.tokenizer.save(str(tmp_path / "other.json"))
    resuming = ("run", "--resume", "--out", tmp_path / "old/run")
    said = harrow(*resuming, "--tokenizer", tmp_path / "other.json", status=2).stderr
    assert "start a new run" in said

    shutil.move(tmp_path / "old", tmp_path / "new")
    harrow("replay", tmp_path / "new/run")
    harrow("run", "--resume", "--out", tmp_path / "new/run")
    shutil.copy(tmp_path / "other.json", tmp_path / "new/tokenizer.json")
    for command in (("replay",), ("run", "--resume", "--out")):
        result = harrow(*command, tmp_path / "new/run", status=None)
        assert result.returncode in (1, 2)
        assert "tokenizer.json: this file has changed" in result.stderr


def test_a_gate_counts_the_rows_whose_edits_were_all_tried(tmp_path, reader):
    texts = sentences(0, 6)
    holding = 1 - len(rows_that([flips(reader, text) for text in texts])) / len(texts)
    for status, bound in enumerate([holding - 0.01, holding + 0.01]):
        flags = ("--fail-below", bound)
        reader.search(
            tmp_path / str(status), save_lines(tmp_path, texts), *flags, evaluations=EVERY_EDIT, status=status
        )


TEXTS = ["so good, so fun", 'the "bad" film', "not a café"]
FORMS = {
    "plain.tsv": "{0}\t{3}\n{1}\t{4}\n{2}\t{5}\n",
    "windows.tsv": "\ufeffindex\tlabel\tsentence\r\n0\t{3}\t{0}\r\n1\t{4}\t{1}\r\n\r\n2\t{5}\t{2}",
    "quoted.csv": 'text,label\n"{0}",{3}\n"the ""bad"" film",{4}\n{2},{5}\n',
    "semicolons.csv": "label;review\n{3};{0}\n{4};{1}\n{5};{2}\n",
    "tabs.txt": "{3}\t{0}\n{4}\t{1}\n{5}\t{2}\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_a_table_gives_the_same_texts_and_labels(tmp_path, out, reader, name):
    labels = classes_of(reader, TEXTS) ^ [0, 0, 1]
    (tmp_path / name).write_bytes(FORMS[name].format(*TEXTS, *labels).encode())
    reader.search(out, tmp_path / name, edits=8)
    assert statuses(out) == ["broken", "broken", "misclassified"]
    assert [line["text"] for line in exported_table(out) if line["part"] == "original"] == TEXTS[:2]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "it has no sentence"),
        (["text,label"], "it has no sentence"),
        (["text,label", "good, or bad,1"], "texts.csv:2"),
        (["premise,hypothesis,label", "so good,not bad,1"], "--text-column"),
        (["text,mood,stars", "so good,1,1", "so bad,0,0"], "--label-column"),
        (["text,label", "so good,1", "so bad,"], "it has no label"),
        (["text,label", "so good,1", "so bad,7"], "7"),
    ],
)
def test_a_table_that_is_not_clear_is_refused(tmp_path, out, reader, lines, cause):
    data = save_lines(tmp_path, lines, "texts.csv")
    assert cause in refusal(out, reader.model, data, "--tokenizer", reader.file, "--edits", 1)


@pytest.mark.parametrize(
    ("lines", "flag", "reading"),
    [
        (["text,source", "好,the web", "好好,a book"], "--text-column", "column 'text', through"),
        (["so good,1", "so bad,0", "so so,2"], "--label-column", "labels:     column 2"),
    ],
)
def test_a_column_is_read_rightly_or_asked_for(tmp_path, lines, flag, reading):
    reader = Reader(tmp_path, word_pieces(), classes=3)
    flags = ("--label-column", "none") if flag == "--text-column" else ()
    data = save_lines(tmp_path, lines, "texts.csv")
    result = reader.search(tmp_path / "run", data, "--no-check-reading", *flags, evaluations=20, status=None)
    assert (flag if result.returncode == 2 else reading) in result.stderr


def test_a_line_without_a_text_is_an_error_of_its_own_row(tmp_path, out, reader):
    data = save_lines(tmp_path, ["id,text", "1,so good", "2, ", "3,so bad"], "texts.csv")
    assert "texts.csv:3: it has no text" in reader.search(out, data, edits=8, status=2).stderr
    assert statuses(out) == ["broken", "error", "broken"]


def test_files_that_do_not_go_together_are_refused(tmp_path, out, reader):
    run = (out, reader.model, save_lines(tmp_path, sentences(0)))
    assert "--tokenizer" in refusal(*run, "--epsilon", 1)
    assert "--edits" in refusal(*run, "--tokenizer", reader.file, "--epsilon", 1)
    assert "this is no tokenizer.json" in refusal(*run, "--tokenizer", run[2], "--edits", 1)
    byte_pairs().save(str(tmp_path / "larger.json"))
    assert "tokenizer" in refusal(*run, "--tokenizer", tmp_path / "larger.json", "--edits", 1)
    assert "none that a tokenizer gives" in refusal(
        out, MODEL, run[2], "--tokenizer", reader.file, "--edits", 1
    )


@pytest.mark.parametrize("above", ["Reviews of May,\n,", "# Exported: 2019-10-16", "sep=,"])
def test_lines_above_the_heading_are_no_texts(tmp_path, out, reader, above):
    data = save_lines(tmp_path, [above, "text,label", "so good,1", "so bad,0"], "texts.csv")
    said = reader.search(out, data, "--no-check-reading", evaluations=20).stderr
    assert "Reading 2 samples" in said
    assert [row["label"] for row in results(out)] == ["1", "0"]


def test_a_command_that_has_no_use_for_texts_says_so(tmp_path, out, reader):
    reader.search(out, save_lines(tmp_path, sentences(0, 3)), edits=4)
    for command in ("minimize", "diagnose"):
        assert "texts" in harrow(command, out, status=2).stderr.replace(str(tmp_path), "")
    assert "expected csv or txt" in harrow("export", out, "--to", out, "--format", "png", status=2).stderr
    assert "3 of those break it" in harrow("transfer", out, reader.model).stdout
    harrow("replay", out)
