"""Clips of sound, under classes and under transcribe. Each finding is checked from its exported WAV file."""

import itertools
import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from harness import harrow, statuses, stored_ids, summary
from task_models import (
    STEP,
    TOKENS,
    broken,
    exported,
    linear,
    listener,
    load_clip,
    outputs,
    refusal,
    rows_that,
    save_clip,
    search,
    stored_details,
    words_of,
)

RADIUS = 0.01
REACH = RADIUS // STEP * STEP
VOCABULARY = {token: number for number, token in enumerate(TOKENS)}
TRANSCRIBE = ("--epsilon", RADIUS, "--task", "transcribe")


def on_grid(values):
    return np.round(np.asarray(values) / STEP) * STEP


def save_clips(folder, clips, **how):
    for number, clip in enumerate(clips):
        save_clip(folder / f"clips/{number:02}.wav", clip, **how)
    return folder / "clips"


def found_clips(out, clips):
    found = exported(out, "wav", load_clip)
    assert all(np.abs(x - clips[row]).max() <= RADIUS for row, x in found.items())
    return found


def speech(seed, count=12):
    """Clips of three to seven frames for listener(), in which every other frame is a blank."""
    random = np.random.default_rng(seed)
    frames = [random.uniform(-0.2, 0.2, (random.integers(3, 8), len(TOKENS))) for _ in range(count)]
    for clip in frames:
        clip[1::2, 0] += 0.3
    return [on_grid(clip.ravel()) for clip in frames]


def reachable(clip):
    """Every transcript within the radius."""
    frames = clip.reshape(-1, len(TOKENS))
    choices = [np.flatnonzero(frame > frame.max() - 2 * REACH) for frame in frames]
    return {words_of(path) for path in itertools.product(*choices)}


def transcript(model, clip):
    return words_of(outputs(model, clip)[0].argmax(1))


@pytest.fixture
def model(tmp_path):
    """With its vocab.json beside it."""
    (tmp_path / "vocab.json").write_text(json.dumps(VOCABULARY))
    return listener(tmp_path)


@pytest.mark.parametrize(
    ("seed", "engine", "ranks"), [(0, "simd", 0), (1, "simd", 2), (2, "torch", 0), (3, "ort", 0)]
)
def test_exactly_the_clips_break_whose_words_can_change(tmp_path, out, model, seed, engine, ranks):
    clips = speech(seed)
    flags = ("--epsilon", RADIUS, "--engine", engine)
    said = search(out, model, save_clips(tmp_path, clips), *flags, evaluations=1500, ranks=ranks).stderr
    assert "transcribe, by" in said
    assert broken(out) == rows_that([len(reachable(clip)) > 1 for clip in clips])
    details = stored_details(out)
    for row, x in found_clips(out, clips).items():
        before, after = transcript(model, clips[row]), transcript(model, x)
        assert before != after
        assert details[row]["task"] == {"before": before, "after": after}
        noise = np.sum((x - clips[row]) ** 2)
        assert details[row]["snr"] == pytest.approx(10 * np.log10(np.sum(clips[row] ** 2) / noise))
    harrow("replay", out)


def test_clips_of_many_lengths_all_get_their_turn(tmp_path, out, model):
    random = np.random.default_rng(0)
    clips = [on_grid(random.uniform(-0.3, 0.3, len(TOKENS) * frames)) for frames in range(2, 22)]
    budget = ("--evaluations", 60_000, "--threads", 1, "--seed", 1)
    harrow("run", "--model", model, "--data", save_clips(tmp_path, clips), *TRANSCRIBE, *budget, "--out", out)
    assert broken(out) == rows_that([len(reachable(clip)) > 1 for clip in clips])


def murmur(seed, frames):
    """A clip that can be made to say anything."""
    clip = np.random.default_rng(seed).uniform(0, 0.5 * RADIUS, (frames, len(TOKENS)))
    clip[1::2, 0] = RADIUS
    return on_grid(clip.ravel())


def test_a_phrase_is_reached_where_it_can_be(tmp_path, out, model):
    clips = [murmur(0, 7), murmur(1, 12), 40 * murmur(2, 9), murmur(3, 30)]
    search(out, model, save_clips(tmp_path, clips), *TRANSCRIBE, "--target", "ab  cc", evaluations=3000)
    assert "AB CC" not in reachable(clips[2])
    assert broken(out) == {0, 1, 3}
    assert {transcript(model, x) for x in found_clips(out, clips).values()} == {"AB CC"}
    harrow("replay", out)


def test_a_phrase_that_cannot_be_written_is_refused(tmp_path, out, model):
    data = save_clips(tmp_path, [murmur(0, 9), murmur(0, 3)])
    assert "no token for the start of 'x'" in refusal(out, model, data, *TRANSCRIBE, "--target", "ax")
    assert "--target" in refusal(out, model, data, *TRANSCRIBE, "--target", " ")
    assert "--task transcribe" in refusal(out, model, data, "--epsilon", RADIUS, "--target", "ab")
    assert (
        "give a shorter phrase" in search(out, model, data, *TRANSCRIBE, "--target", "aab", status=2).stderr
    )
    assert statuses(out) == ["broken", "error"]


TOKEN_FILES = {
    "vocab.json": json.dumps(VOCABULARY),
    "tokenizer.json": json.dumps(
        {"model": {"vocab": dict(list(VOCABULARY.items())[:-1])}, "added_tokens": [{"id": 4, "content": "C"}]}
    ),
    "bar.txt": "<blank>\n|\nA\nB\nC\n",
    "word.txt": "<blank>\r\n<space>\r\nA\r\nB\r\nC",
    "space.txt": "<blank>\n \nA\nB\nC\n",
}


@pytest.mark.parametrize("name", TOKEN_FILES)
def test_tokens_come_from_any_of_their_files(tmp_path, out, name):
    (tmp_path / "model").mkdir()
    model, clips = listener(tmp_path / "model", tokens_last=name != "bar.txt"), speech(0)
    (tmp_path / name).write_text(TOKEN_FILES[name])
    flag = "--tokenizer" if name.endswith("json") else "--classes"
    search(out, model, save_clips(tmp_path, clips), *TRANSCRIBE, flag, tmp_path / name)
    assert broken(out) == rows_that([len(reachable(clip)) > 1 for clip in clips])
    assert all(one["task"]["after"] in reachable(clips[row]) for row, one in stored_details(out).items())
    (tmp_path / name).unlink()
    harrow("replay", out)


def test_the_axis_of_the_tokens_is_not_that_of_as_many_frames(tmp_path, out, model):
    model, clips = listener(tmp_path, tokens_last=False), [murmur(0, 5), murmur(1, 9)]
    search(out, model, save_clips(tmp_path, clips), *TRANSCRIBE)
    expected = [words_of(clip.reshape(-1, len(TOKENS)).argmax(1)) for clip in clips]
    assert [one["task"]["before"] for _, one in sorted(stored_details(out).items())] == expected


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        ("--tokenizer", '{"A": 1, "B": 2}', "numbers its tokens from 0"),
        ("--tokenizer", "{", "no vocab.json"),
        ("--tokenizer", '{"<pad>": 0, "A": 1}', "each of 2 tokens"),
        ("--classes", "-\n|\nA\nB\nC\n", "<blank>"),
        ("--classes", "|\nA\nB\nC\n", "<blank>"),  # and this model has its blank first
    ],
)
def test_tokens_that_are_not_the_models_are_refused(tmp_path, out, flag, text, cause):
    (tmp_path / "tokens").write_text(text)
    data = save_clips(tmp_path, [murmur(0, 12)])
    assert cause in refusal(out, listener(tmp_path), data, *TRANSCRIBE, flag, tmp_path / "tokens")


def test_without_tokens_the_task_is_not_guessed(tmp_path, out):
    run = (out, listener(tmp_path), save_clips(tmp_path, speech(0, 2)))
    assert "--task" in refusal(*run, "--epsilon", RADIUS)
    assert "--tokenizer" in refusal(*run, *TRANSCRIBE)


@pytest.mark.parametrize(
    ("name", "config", "flags", "standardized"),
    [
        ("other.json", {"do_normalize": True}, (), False),
        ("other.json", {}, ("--standardize",), True),
        ("preprocessor_config.json", {"do_normalize": True}, (), True),
        ("preprocessor_config.json", {"do_normalize": True}, ("--no-standardize",), False),
        ("processor_config.json", {"feature_extractor": {"do_normalize": True}}, (), True),
    ],
)
def test_a_clip_is_standardized_as_its_makers_do(tmp_path, out, model, name, config, flags, standardized):
    model, clips = listener(tmp_path, bias=np.array([0, 0, 0.3, -0.3, 0])), speech(4)
    (tmp_path / name).write_text(json.dumps(config))

    def heard(clip):
        return transcript(model, (clip - clip.mean()) / np.sqrt(clip.var() + 1e-7) if standardized else clip)

    search(out, model, save_clips(tmp_path, clips), *TRANSCRIBE, *flags)
    assert summary(out)["engines"] == ["simd"]
    details = stored_details(out)
    for row, x in found_clips(out, clips).items():
        assert details[row]["task"] == {"before": heard(clips[row]), "after": heard(x)}
        assert heard(x) != heard(clips[row])
    assert any(heard(clip) != transcript(model, clip) for clip in clips) == standardized
    assert len(broken(out)) > 2
    (tmp_path / name).unlink()
    harrow("replay", out)


def spotter(folder, seed=0):
    """A linear classifier of 16 values, its clips in a folder for each class, and each one's least radius."""
    random = np.random.default_rng(seed)
    weights, clips = random.normal(size=(16, 2)), on_grid(random.uniform(-0.15, 0.15, (16, 16)))
    gaps = clips @ (weights[:, 1] - weights[:, 0])
    clips, gaps = clips[np.argsort(gaps)], np.sort(gaps)
    for number, (clip, gap) in enumerate(zip(clips, gaps, strict=True)):
        save_clip(folder / f"clips/{int(gap > 0)}/{number:02}.wav", clip)
    return linear(folder, weights), clips, np.abs(gaps) / np.abs(weights[:, 1] - weights[:, 0]).sum()


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_clips_break_whose_class_can_change(tmp_path, out, seed):
    model, clips, radii = spotter(tmp_path, seed)
    search(out, model, tmp_path / "clips", "--epsilon", RADIUS)
    assert summary(out)["clean_accuracy"] == 1
    assert broken(out) == rows_that(radii < REACH)
    for row, x in found_clips(out, clips).items():
        assert outputs(model, x)[0].argmax() != outputs(model, clips[row])[0].argmax()
    assert "expected wav" in harrow("export", out, "--format", "png", "--to", out / "png", status=2).stderr


def test_a_finding_needs_a_whole_step_of_16_bits(tmp_path, out):
    model = linear(tmp_path, np.array([[0, 1.0], [0, 0]]), np.array([0, 0.4 * STEP]))
    data = save_clips(tmp_path, [[-STEP, 0], [-2 * STEP, 0], [0, 0], [STEP, 0]])
    search(out, model, data, "--epsilon", 1.9 * STEP)
    assert broken(out) == {0, 2}
    assert "one step is 1/32768" in refusal(tmp_path / "less", model, data, "--epsilon", 0.9 * STEP)


def test_the_loudest_values_are_not_passed(tmp_path, out):
    model = linear(tmp_path, np.array([[0, 1.0], [0, -1]]), np.array([2.0, 0]))
    search(out, model, save_clips(tmp_path, [[1 - STEP, -1]]), "--epsilon", RADIUS)
    assert broken(out) == set()


def test_a_curve_on_sound_resumes_and_is_minimized(tmp_path, out):
    model, clips, radii = spotter(tmp_path)
    search(out, model, tmp_path / "clips", "--epsilon", f"0.005,{RADIUS}")
    before = stored_ids(out)
    harrow("run", "--resume", "--out", out, "--spec-evaluations", 2000)
    assert stored_ids(out) == before
    curve = np.genfromtxt(out / "curve.csv", delimiter=",", names=True)
    assert curve["robust_accuracy"][-2:].tolist() == [np.mean(radii > 0.005), np.mean(radii > REACH)]
    harrow("minimize", out)
    harrow("export", out, "--minimized", "--format", "wav", "--to", out / "least")
    for row in broken(out):
        x = load_clip(out / f"least/{row + 1}.wav")
        assert np.abs(x - clips[row]).max() == pytest.approx(radii[row], rel=0.05, abs=2 * STEP)
        assert outputs(model, x)[0].argmax() != outputs(model, clips[row])[0].argmax()
    harrow("replay", out)


def test_sound_takes_the_l2_norm(tmp_path, out):
    model, clips, _ = spotter(tmp_path)
    search(out, model, tmp_path / "clips", "--epsilon", 0.05, "--norm", "l2")
    weights = np.array([np.diff(outputs(model, one)[0])[0] for one in np.eye(16)])
    assert broken(out) == rows_that(np.abs(clips @ weights) < 0.05 * np.linalg.norm(weights))
    for row, x in exported(out, "wav", load_clip).items():
        assert np.linalg.norm(x - clips[row]) <= 0.05
        assert (x @ weights) * (clips[row] @ weights) <= 0


def test_a_short_clip_is_padded_and_a_long_one_is_an_error(tmp_path, out):
    model = linear(tmp_path, np.array([[0, 1.0], [0, 0], [0, 0], [0, 1]]))
    data = save_clips(tmp_path, [[0.015, 0.3], [0.1] * 5, [-0.5] * 4])
    assert (
        "it has 5 values, and the model takes 4"
        in search(out, model, data, "--epsilon", RADIUS, status=2).stderr
    )
    assert statuses(out) == ["broken", "error", "survived"]


@pytest.mark.parametrize("form", ["stereo", ".flac", "-pcm24", "float"])
def test_other_forms_of_a_clip_give_the_same_findings(tmp_path, out, model, form):
    clips = speech(0, 6)
    data = save_clips(tmp_path, clips)
    for clip, file in zip(clips, sorted(data.iterdir()), strict=True):
        if form == "stereo":
            save_clip(file, np.stack([clip + 0.125, clip - 0.125], 1), channels=2)
        elif form == "float":
            file.write_bytes(float_wav(clip))
        else:
            other = file.with_suffix(".flac" if form == ".flac" else ".WAV")
            subprocess.run(["sndfile-convert", *[form] * (form != ".flac"), file, other], check=True)
            file.unlink()
    search(out, model, data, *TRANSCRIBE)
    assert broken(out) == rows_that([len(reachable(clip)) > 1 for clip in clips])
    assert all(
        transcript(model, x) != transcript(model, clips[row]) for row, x in found_clips(out, clips).items()
    )


def float_wav(values):
    data = np.asarray(values, "<f4").tobytes()
    heading = struct.pack("<4sIHHIIHH", b"fmt ", 16, 3, 1, 16000, 64000, 4, 32)
    return struct.pack("<4sI4s24s4sI", b"RIFF", 36 + len(data), b"WAVE", heading, b"data", len(data)) + data


DAMAGE = {
    "empty": (lambda whole: b"", "the file is empty"),
    "text": (lambda whole: b"no sound at all\n", "no whole WAV or FLAC file"),
    "heading": (lambda whole: whole[:30], "no whole WAV or FLAC file"),
    "cut": (lambda whole: whole[:-20], "cut short"),
    "rate": (lambda whole: whole[:24] + struct.pack("<II", 8000, 16000) + whole[32:], "8000 Hz"),
    "nan": (lambda whole: float_wav([0.1] * 19 + [np.nan]), "nan"),
    "levels": (lambda whole: float_wav([300, -2000] * 10), "from -1 to 1"),
    "brief": (lambda whole: float_wav([0.1] * 3), "01.wav"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_clip_is_an_error_of_its_own_row(tmp_path, out, model, damage):
    data = save_clips(tmp_path, [murmur(seed, 9) for seed in range(3)])
    spoil, cause = DAMAGE[damage]
    (data / "01.wav").write_bytes(spoil((data / "01.wav").read_bytes()))
    said = search(out, model, data, *TRANSCRIBE, status=2).stderr
    assert statuses(out) == ["broken", "error", "broken"]
    assert cause.lower() in said.lower()
    assert "--range" not in said
    assert summary(out)["robust_accuracy"] is None


def test_a_first_clip_that_the_model_cannot_take_is_named(tmp_path, out, model):
    data = save_clips(tmp_path, [[0.1] * 3, murmur(0, 9)])
    assert "00.wav" in search(out, model, data, *TRANSCRIBE, status=2).stderr


def test_another_rate_needs_the_models_word_or_the_users(tmp_path, out, model):
    data = save_clips(tmp_path, [murmur(0, 9)], rate=8000)
    assert "--sample-rate 8000" in refusal(out, model, data, *TRANSCRIBE)
    search(out, model, data / "00.wav", *TRANSCRIBE, "--sample-rate", 8000)
    assert len(exported(out, "wav", lambda file: load_clip(file, 8000))[0]) == 45
    (tmp_path / "preprocessor_config.json").write_text('{"sampling_rate": 8000}')
    assert "8000 Hz" in search(tmp_path / "own", model, data, *TRANSCRIBE).stderr


@pytest.mark.parametrize("flags", [("--mean", 0.5), ("--grid", "u8"), ("--epsilon", "2/255")])
def test_options_for_pixels_are_refused(tmp_path, out, model, flags):
    data = save_clips(tmp_path, [murmur(0, 9)])
    assert "sound runs from -1 to 1" in refusal(out, model, data, *TRANSCRIBE, *flags)


def test_a_changed_clip_is_noticed(tmp_path, out, model):
    data = save_clips(tmp_path, [murmur(0, 9), murmur(1, 9)])
    search(out, model, data, *TRANSCRIBE)
    shutil.copy(data / "01.wav", data / "00.wav")
    assert "00.wav" in harrow("replay", out, status=1).stderr
