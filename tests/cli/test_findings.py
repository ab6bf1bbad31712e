"""Findings on the grid, at targets, within quality limits, for ensembles, and minimized."""

import csv
import io
import json

import numpy as np
import pytest
from classifiers import findings, predict, save_data, save_model, search, train
from harness import LIST, assert_exports_counterexamples, harrow, results, sat_rows, summary
from numpy.lib.stride_tricks import sliding_window_view
from onnx.helper import make_node
from PIL import Image


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def others(reader, tmp_path_factory):
    folder = tmp_path_factory.mktemp("others")
    return [train(folder / f"{seed}.onnx", *reader.training, seed) for seed in (1, 2)]


@pytest.mark.parametrize("engine", ["simd", "torch", "ort"])
def test_findings_on_the_grid_outlast_another_librarys_png(reader, engine, out):
    search(out, reader.model, reader.data, "--grid", "u8", "--engine", engine, epsilon="50/255")
    assert not harrow("export", out, "--format", "png", "--to", out / "png").stderr
    harrow("export", out, "--format", "npy", "--to", out / "npy")
    found = findings(out)
    assert len(found) > 10
    for finding in found:
        row, image = finding["row"], Image.open(out / f"png/{finding['row']}.png")
        assert np.array_equal(np.float32(np.array(image) / 255), finding["x"][0, 0])
        assert np.array_equal(np.load(out / f"npy/{row}.npy"), finding["x"])
        assert np.abs(np.array(image) - np.rint(255 * reader.images[row - 1])).max() <= 50
        image.save(jpeg := io.BytesIO(), "JPEG", quality=75)
        wrong = (
            predict(reader.model, [finding["x"], np.array(Image.open(jpeg)) / 255]) != reader.labels[row - 1]
        )
        assert wrong.tolist() == [True, finding["jpeg"]]
    assert max(finding["linf"] for finding in found) == pytest.approx(50 / 255)
    assert summary(out)["jpeg_held"] == sum(finding["jpeg"] for finding in found)
    harrow("replay", out)


def test_the_grid_goes_through_a_stated_normalization(tmp_path, out):
    weights = {"w": np.random.default_rng(1).normal(size=(48, 2))}
    model = save_model(
        tmp_path / "m.onnx",
        [make_node("Flatten", ["x"], ["f"]), make_node("MatMul", ["f", "w"], ["y"])],
        weights,
        [1, 4, 4, 3],
    )
    mean, std = np.array([0.4, 0.5, 0.6]), np.array([0.2, 0.25, 0.5])
    images = np.random.default_rng(2).integers(256, size=(6, 4, 4, 3), dtype=np.uint8)
    data = save_data(tmp_path / "d.npz", images, predict(model, (images / 255 - mean) / std))
    stated = ("--mean", "0.4,0.5,0.6", "--std", "0.2,0.25,0.5")
    harrow("spec", "--model", model, "--data", data, "--epsilon", 0.1, *stated, "--to", tmp_path / "specs")
    run = ("run", tmp_path / "specs/instances.csv", "--grid", "u8", "--evaluations", 5000, "--seed", 1)

    assert "no point of the 8-bit grid" in harrow(*run, "--out", tmp_path / "unstated").stderr
    assert all("give --mean and --std" in row["message"] for row in results(tmp_path / "unstated"))
    harrow(*run, *stated, "--out", out)
    assert_exports_counterexamples(out, tmp_path / "specs")
    harrow("export", out, "--format", "png", "--to", out / "png")
    assert sat_rows(out)
    for finding in findings(out):
        assert finding["x"][0] == pytest.approx(
            (np.array(Image.open(out / f"png/{finding['row']}.png")) / 255 - mean) / std, abs=1e-6
        )


@pytest.mark.parametrize(
    "flags", [(), ("--engine", "ort"), ("--strategy", "paper"), ("--strategy", "deephunter")], ids=str
)
def test_each_target_is_reached_once_and_counted_in_the_matrix(reader, flags, out):
    search(out, reader.model, reader.data, "--target", "8,3", *flags, epsilon=0.5)
    found = findings(out)
    pairs = [(finding["row"], finding["target"]) for finding in found]
    assert 2 < len(pairs) == len(set(pairs))
    assert predict(reader.model, [finding["x"] for finding in found]).tolist() == [
        target for _, target in pairs
    ]
    matrix = {int(row["source"]): row for row in table(out / "targets.csv")}
    for source, row in matrix.items():
        for target in (3, 8):
            reached = sum(reader.labels[number - 1] == source and aim == target for number, aim in pairs)
            assert row[str(target)] == ("" if source == target else f"{reached / int(row['specs']):.4g}")
    harrow("replay", out)


def test_a_targeted_run_resumes_on_other_ranks_and_ends_when_all_are_reached(reader, out):
    search(out, reader.model, reader.data, "--target", "all", "--samples", 5, epsilon=1, evaluations=100)
    assert 0 < len(findings(out)) < 45
    harrow("run", "--resume", "--out", out, "--evaluations", 10**12, ranks=2)
    searched = [row for row in results(out) if not row["message"]]
    assert len({(finding["row"], finding["target"]) for finding in findings(out)}) == 9 * len(searched) > 0


def test_disjuncts_are_chosen_by_number(tmp_path, out):
    model = save_model(tmp_path / "m.onnx", [make_node("Identity", ["x"], ["y"])], {}, [1, 1])
    head = "(declare-const X_0 Real)(declare-const Y_0 Real)(assert (>= X_0 0))(assert (<= X_0 1))"
    (spec := tmp_path / "p.vnnlib").write_text(head + "(assert (or (>= Y_0 0.4) (<= Y_0 0.1) (>= Y_0 2)))")
    harrow("run", model, spec, "--disjuncts", "2,3", "--evaluations", 5000, "--out", out)
    assert [(finding["target"], finding["x"].item() <= 0.1) for finding in findings(out)] == [(2, True)]
    assert table(out / "targets.csv") == [{"source": "row 1", "specs": "1", "2": "1", "3": "0"}]
    assert (
        "try --disjuncts"
        in harrow("run", model, spec, "--target", 0, "--out", tmp_path / "b", status=2).stderr
    )


def ssim(first, second):
    x, y = (sliding_window_view(np.float64(image), (7, 7)).reshape(-1, 49) for image in (first, second))
    covariance = ((x - x.mean(1, keepdims=True)) * (y - y.mean(1, keepdims=True))).sum(1) / 48
    brightness = (2 * x.mean(1) * y.mean(1) + 1e-4) / (x.mean(1) ** 2 + y.mean(1) ** 2 + 1e-4)
    return np.mean(brightness * (2 * covariance + 9e-4) / (x.var(1, ddof=1) + y.var(1, ddof=1) + 9e-4))


@pytest.mark.parametrize(("measure", "floor"), [("psnr", 20), ("ssim", 0.95)])
def test_findings_keep_above_a_floor_that_the_box_alone_does_not_give(reader, measure, floor, tmp_path, out):
    search(tmp_path / "free", reader.model, reader.data, epsilon=0.6)
    assert max(finding[measure] for finding in findings(tmp_path / "free")) < floor
    search(out, reader.model, reader.data, f"--min-{measure}", floor, epsilon=0.6, evaluations=100_000)
    assert len(findings(out)) > 10
    for finding in findings(out):
        original, image = reader.images[finding["row"] - 1, 0], finding["x"][0, 0]
        change = image - original
        assert finding["psnr"] == pytest.approx(-10 * np.log10((change**2).mean()))
        assert finding["ssim"] == pytest.approx(ssim(original, image))
        assert (finding["linf"], finding["l2"]) == pytest.approx(
            (np.abs(change).max(), np.linalg.norm(change))
        )
        assert finding[measure] >= floor


@pytest.mark.parametrize("engine", ["simd", "ort"])
def test_minimizing_shrinks_findings_that_still_hold(reader, engine, out):
    search(out, reader.model, reader.data, "--samples", 8, epsilon=0.4)
    before = {finding["id"]: finding for finding in findings(out)}
    verdicts = results(out)
    harrow("minimize", out, "--engine", engine)
    harrow("minimize", out)
    after = findings(out, "minimized")
    assert sorted(finding["parent"] for finding in after) == sorted(before)
    for finding in after:
        assert predict(reader.model, [finding["x"]]) != predict(reader.model, [finding["original"]])
        assert (np.abs(finding["x"].ravel() - finding["original"]) > 1e-6).sum() == finding["changed"]
        assert finding["linf"] < before[finding["parent"]]["linf"]
    assert results(out) == verdicts
    harrow("replay", out)
    harrow("export", out, "--format", "npy", "--minimized", "--to", out / "npy")
    assert np.array_equal(np.load(out / f"npy/{after[0]['row']}.npy"), after[0]["x"])
    ranked = [
        next(f["psnr"] for f in after if f["parent"] == int(row["id"])) for row in table(out / "findings.csv")
    ]
    assert ranked == sorted(ranked, reverse=True)


@pytest.mark.parametrize("engine", ["simd", "torch"])
def test_a_finding_of_an_ensemble_breaks_each_member_and_transfer_counts_the_rest(
    reader, others, engine, out
):
    search(
        out,
        reader.model,
        reader.data,
        "--ensemble",
        others[0],
        "--engine",
        engine,
        epsilon=0.12,
        evaluations=10_000,
    )
    found = findings(out)
    images, labels = (
        [finding["x"] for finding in found],
        reader.labels[[finding["row"] - 1 for finding in found]],
    )
    assert len(found) > 10
    assert all((predict(model, images) != labels).all() for model in (reader.model, others[0]))

    member, stranger = json.loads(harrow("transfer", out, *others, "--json").stdout)["models"]
    right = predict(others[1], [finding["original"] for finding in found]) == labels
    assert (member["held_out"], stranger["held_out"]) == (False, True)
    assert (stranger["counted"], stranger["transferred"]) == (
        right.sum(),
        (predict(others[1], images) != labels)[right].sum(),
    )
    assert stranger["by_noise"] < stranger["transferred"] / 2


def test_the_options_combine_in_a_job_file(reader, others, tmp_path, out):
    lines = [f"model = {reader.model}", f"data = {reader.data}", *(f"ensemble = {model}" for model in others)]
    lines += [
        "epsilon = 0.3",
        "grid = u8",
        "target = 8",
        "min-psnr = 15",
        "transforms = rotation",
        "coverage = kmnc",
    ]
    (tmp_path / "job.ini").write_text("\n".join(lines))
    harrow("run", "--job", tmp_path / "job.ini", "--evaluations", 60_000, "--seed", 1, "--out", out, ranks=2)
    harrow("minimize", out)
    harrow("replay", out)
    found = findings(out) + findings(out, "minimized")
    assert findings(out, "minimized")
    assert all(finding["psnr"] >= 15 for finding in found)
    for model in (reader.model, *others):
        assert set(predict(model, [np.rint(255 * finding["x"]) / 255 for finding in found])) == {8}


def test_transforms_alone_reach_findings_on_the_grid(reader, out):
    search(out, reader.model, reader.data, "--grid", "u8", "--transforms", "all", epsilon=1e-4)
    assert len(findings(out)) > 10
    assert max(finding["linf"] for finding in findings(out)) < 1e-6


def test_each_member_of_an_ensemble_reaches_the_target_also_when_minimized(reader, others, out):
    search(
        out,
        reader.model,
        reader.data,
        "--ensemble",
        others[0],
        "--target",
        "all",
        "--samples",
        4,
        epsilon=0.5,
    )
    harrow("minimize", out)
    found = findings(out, "minimized")
    assert len(found) > 10
    assert predict(others[0], [finding["x"] for finding in found]).tolist() == [
        finding["target"] for finding in found
    ]


def test_a_filter_is_warned_of_passed_and_ranked_first(reader, tmp_path, out):
    filtered = train(tmp_path / "filtered.onnx", *reader.training, levels=3)
    lists = []
    for model in (reader.model, filtered):
        harrow(
            "spec",
            "--model",
            model,
            "--data",
            reader.data,
            "--epsilon",
            0.25,
            "--samples",
            6,
            "--to",
            tmp_path / model.stem,
        )
        lists.append(tmp_path / model.stem / "instances.csv")
    warnings = harrow(
        "run", *lists, "--defended", filtered, "--evaluations", 20_000, "--seed", 1, "--out", out
    ).stderr
    assert f"{filtered}: warning: its gradients look masked" in warnings
    assert warnings.count("masked") == 1
    ranked = ["filtered" in results(out)[int(row["row"]) - 1]["onnx"] for row in table(out / "findings.csv")]
    assert ranked == sorted(ranked, reverse=True)
    assert 3 < sum(ranked) < len(ranked)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--target", "cat"), "--target: expected all, or numbers"),
        (("--target", 10), "only 10 classes"),
        (("--target", 1, "--disjuncts", 1), "--target: it does not go with --disjuncts"),
        (("--ensemble", "absent.onnx"), "absent.onnx"),
        (("--defended", "absent.onnx"), "no row of this run has the model"),
        (("--min-ssim", 2), "from 0 to 1"),
        (("--transforms", "blur", "--strategy", "paper"), "no image mutations"),
        (("--coverage", "nbc", "--profile", LIST), "not a profile"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(flags, cause, out):
    assert cause in harrow("run", LIST, *flags, "--out", out, status=2).stderr


def test_an_image_that_rounding_has_mended_does_not_pass_for_a_counterexample(reader, out):
    search(out, reader.model, reader.data, epsilon=0.3)
    harrow("minimize", out, "--spec-evaluations", 300)
    for _ in range(2):
        harrow("export", out, "--minimized", "--format", "png", "--to", out / "png")
    files = sorted((out / "png").iterdir())
    answers = predict(reader.model, [np.array(Image.open(file)) / 255 for file in files])
    mended = [
        answer == reader.labels[int(file.stem.split("-")[0]) - 1]
        for file, answer in zip(files, answers, strict=True)
    ]
    assert [file.stem.endswith("-harmless") for file in files] == mended
    assert len(files) == len(sat_rows(out)) > sum(mended) > 0
