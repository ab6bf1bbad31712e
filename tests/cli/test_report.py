"""What the report says. tests/browser tries how it behaves."""

import base64
import hashlib
import html
import io
import json
import re
import shutil
import wave
from pathlib import Path

import h5py
import numpy as np
import pytest
import task_runs
from classifiers import box_spec, findings, one_operator, random_problem, save_data, save_model, search, train
from harness import BREAKS, HOLDS, LIST, MODEL, ROOT, SAT_ROWS, harrow, results, summary
from harrow_analysis.report.marks import changed_characters, changed_words
from harrow_analysis.store import read_store, read_sweep
from onnx.helper import make_node
from PIL import Image
from task_models import save_array
from task_runs import NAMES

# It would end a script, a title or an attribute, and has an entity and a template's braces.
HOSTILE = "</script></title>'\"><blink>&amp;{{ 7 * 7 }}"
# An adapter that refuses some cases. To refuse all would be no fault.
REFUSER = f"""
def relu(inputs):
    if inputs[0].ndim == 2:
        raise ValueError({HOSTILE!r})
    return [inputs[0].clip(min=0)]

def load(model):
    return relu
"""


def report(folder):
    harrow("report", folder)
    return (folder / "report.html").read_text()


def ratings(page):
    return re.findall(r'class="badge [a-z-]+">(.*?)<', page.partition('id="scorecard"')[2])


def text_in(page, opening):
    """The text of the first element whose opening tag starts so, as `section id="cases"`."""
    inner = re.search(rf"<{opening}[^>]*>(.*?)</{opening.split()[0]}>", page, re.DOTALL)[1]
    return plain(inner)


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def cards(page):
    return [plain(card) for card in re.findall(r"<article>(.*?)</article>", page, re.DOTALL)]


def table_in(page, section):
    """The lines of a section's table, each from its headers to its cells."""
    markup = re.search(rf'<section id="{section}">(.*?)</section>', page, re.DOTALL)[1]
    header, *lines = (
        [plain(cell) for cell in re.findall(r"<t[hd][ >].*?</t[hd]>", line, re.DOTALL)]
        for line in re.findall(r"<tr>(.*?)</tr>", markup, re.DOTALL)
    )
    if data := re.search(r'<script id="spec-data"[^>]*>(.*?)</script>', markup):
        lines = json.loads(data[1])
    return [dict(zip(header, line, strict=True)) for line in lines]


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def test_a_plain_run_gets_no_rating_that_it_has_not_earned(out):
    harrow("run", LIST, "--evaluations", 30_000, "--seed", 1, "--coverage", "nc", "--out", out, ranks=2)
    page = report(out)
    assert f"<h1>Broke {summary(out)['sat']} of 12 specs</h1>" in page
    assert ratings(page) == ["Low", "not measured", "High", "not measured", "not measured", "not measured"]
    assert page.count("<img") == 3 * summary(out)["sat"] > 0
    assert "Coverage (nc)" in page
    assert [row["row"] for row in table_in(page, "specs")[:3]] == SAT_ROWS
    assert sections(page)[:2] == ["specs", "findings"]
    assert "accuracy" not in text_in(page, "header")
    assert not re.search(r"https?:|(src|href)=\"(?!data:)", page)


def test_a_run_on_data_leads_with_accuracy_and_names_each_mistake(reader, tmp_path, out):
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    (classes := tmp_path / "classes.txt").write_text("\n".join(names))
    search(out, reader.model, reader.data, "--classes", classes, epsilon="0.03,0.08,0.15")
    harrow("minimize", out, "--spec-evaluations", 300)
    page, totals = report(out), summary(out)
    assert text_in(page, "h1") == f"Robust accuracy is at most {totals['robust_accuracy']:.1%} at L∞ ε = 0.15"
    for kind, words in (("clean", "clean accuracy"), ("robust", "robust accuracy, an upper bound")):
        share, (low, high) = totals[f"{kind}_accuracy"], totals[f"{kind}_interval"]
        assert f"{share:.1%} {words} 95% interval: {low:.1%} to {high:.1%}" in text_in(page, "header")
    assert sections(page)[:3] == ["curve", "findings", "specs"]
    shares = [point["robust_accuracy"] for point in totals["curve"]]
    assert [line["robust accuracy, at most"] for line in table_in(page, "curve")] == [
        f"{s:.1%}" for s in shares
    ]
    heights = [float(y) for y in re.findall(r'cy="(\S+)" r="3.5"', page)]
    assert heights == pytest.approx([190 - 180 * s for s in [totals["clean_accuracy"], *shares]], abs=0.1)

    rows = {int(row["row"]): row for row in results(out)}
    assert len(cards(page)) == min(totals["sat"], 12) > 0
    for card in cards(page):
        number, label, predicted = re.match(r"Row (\d+): (\w+) taken for (\w+)", card).groups()
        assert label == names[reader.labels[int(number) - 1]] != predicted
        assert predicted in names
        assert re.search(r"L∞ L2 L1 L0 found( [\d.e-]+){4} minimized( [\d.e-]+){4}", card)
    broken = table_in(page, "specs")[: totals["sat"]]
    assert [line["broken at ε"] for line in broken] == sorted(
        float(rows[b["row"]]["epsilon"]) for b in broken
    )
    assert all(line["predicted"] == names[int(rows[line["row"]]["predicted"])] for line in broken)


def test_an_unknown_accuracy_is_no_number(tmp_path, out):
    search(out, *random_problem(tmp_path, [1, 28, 28], 1500), epsilon="1e-6,2e-6", evaluations=500)
    assert summary(out)["robust_accuracy"] is None
    page = report(out)
    assert text_in(page, "h1").startswith("Robust accuracy is unknown")
    assert "unknown robust accuracy" in text_in(page, "header")
    assert [line["robust accuracy, at most"] for line in table_in(page, "curve")] == ["unknown"] * 2
    assert 'class="estimate"' not in page


def test_sensor_data_is_no_picture_and_shows_the_inputs_that_moved_most(tmp_path, out):
    weights = {"w": [[float(i == 70)] for i in range(100)]}
    nodes = [make_node("Flatten", ["x"], ["f"]), make_node("MatMul", ["f", "w"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, weights, [1, 1, 10, 10])
    moves = box_spec(tmp_path / "moves.vnnlib", -1, 1, "(>= Y_0 0.5)", inputs=100, outputs=1)
    moves.write_text(moves.read_text().replace("(<= X_70 1)", "(<= X_70 9)").replace("Y_0 0.5", "Y_0 8"))
    fixed = box_spec(tmp_path / "fixed.vnnlib", 1, 1, "(>= Y_0 0.99)", inputs=100, outputs=1)
    harrow("run", model, moves, fixed, "--evaluations", 5000, "--seed", 1, "--out", out)
    page = report(out)
    moved, unmoved = sorted(cards(page))
    assert "Of 100 inputs, these moved most: input original value change X_70 4 " in moved
    assert moved.count("X_") <= 8
    assert "None of its 100 inputs moved" in unmoved
    assert "<img" not in page
    assert not re.search(r"PSNR|\binf\b", text_in(page, "body"))


def test_inputs_go_under_the_specs_own_names(out):
    case = ROOT / "tests/cases/list-two-networks"
    harrow("run", case / "instances.csv", "--evaluations", 20_000, "--seed", 1, "--out", out)
    page = report(out)
    (finding,) = findings(out)
    lines = table_in(page, "findings")
    assert [line["input"] for line in lines] == ["A[0,0]", "A[0,1]", "B[0,0]", "B[0,1]"]
    assert [float(line["value"]) for line in lines[:2]] == pytest.approx(finding["x"][0], rel=1e-3)
    assert "Q[0,0]" in text_in(page, 'p class="answer"')


def test_the_worst_case_is_shown_and_not_counted(tmp_path, out):
    spec = box_spec(tmp_path / "spec.vnnlib", -1, 1, "(>= Y_0 0.01)")
    model = one_operator(tmp_path / "m.onnx", "Sin")
    spec.write_text(spec.read_text().replace("(<= X_0 1)", "(<= X_0 2.5)"))
    harrow("run", model, spec, "--keep-going", "--evaluations", 20_000, "--seed", 1, "--out", out)
    page = report(out)
    (card,) = cards(page)
    assert "worst case" in card
    assert f"margin {max(one['margin'] for one in findings(out, 'worst')):.3g}" in card
    assert "<b>1</b>counterexample" in page
    for section in ("mutators", "ranks"):
        assert sum(int(line["findings"]) for line in table_in(page, section)) == 1
    assert "1 finding against" in text_in(page, 'section id="scorecard"')


def test_a_suite_has_totals_and_opens_on_a_contradiction(tmp_path, out):
    other = shutil.copy(MODEL, tmp_path / "other.onnx")
    (tmp_path / "a.csv").write_text(f"{MODEL},{HOLDS},60\n{MODEL},{BREAKS},60\n")
    (tmp_path / "b.csv").write_text(f"{other},{BREAKS},60\n")
    verdicts = f"{MODEL},{HOLDS},sat\n{MODEL},{BREAKS},sat\n{other},{BREAKS},unsat\n"
    (tmp_path / "expected.csv").write_text("onnx,vnnlib,verdict\n" + verdicts)
    flags = ("--expected", "expected.csv", "--evaluations", 30_000, "--seed", 1, "--out", out)
    harrow("run", "a.csv", "b.csv", *flags, cwd=tmp_path, status=None)
    page = report(out)
    assert text_in(page, "header").startswith("Contradicted: 1 row")
    assert f"Row 3: {other.name}" in text_in(page, "header")
    assert "Missed row 1:" in text_in(page, 'section id="expected"')
    assert [(row["row"], row["expected"]) for row in table_in(page, "specs")] == [
        (3, "unsat"),
        (2, "sat"),
        (1, "sat"),
    ]
    for section in ("lists", "models"):
        assert [line["broken"] for line in table_in(page, section)] in (
            ["1 of 2", "1 of 1"],
            ["1 of 1", "1 of 2"],
        )


def test_a_sweep_has_means_and_ranges_over_its_finished_runs(reader, tmp_path, out):
    (job := tmp_path / "job.ini").write_text(
        f"model = {reader.model}\ndata = {reader.data}\nevaluations = 3000\n"
        "[sweep <blink>]\nrepeats = 2\nepsilon = 0.02 | 0.1\n"
    )
    harrow("sweep", job, "--out", out)
    runs = [Path(folder) for folder in read_sweep(out)["folder"]]
    for run, share in zip(runs[::2], (0.5, 0.6), strict=True):
        (run / "summary.json").write_text(json.dumps(summary(run) | {"robust_accuracy": share}))
    shutil.rmtree(runs[3])
    page = report(out)
    assert "<blink" not in page
    assert "Not finished: 1 of 4 runs" in plain(page)
    whole, half = table_in(page, "variants")
    assert [whole[key] for key in ("study", "epsilon", "runs")] == ["<blink>", "0.02", "2 finished"]
    assert whole["robust accuracy"] == "55.0% 50.0% to 60.0%"
    assert half["robust accuracy"] == f"{summary(runs[1])['robust_accuracy']:.1%}"
    assert half["runs"] == "1 finished 1 unfinished"

    (runs[0] / "summary.json").write_text(json.dumps(summary(runs[0]) | {"robust_accuracy": None}))
    (runs[1] / "summary.json").write_text("{")
    whole, half = table_in(report(out), "variants")
    assert (whole["robust accuracy"], half["robust accuracy"]) == ("unknown", "")
    assert half["runs"] == "0 finished 1 damaged 1 unfinished"


def test_a_run_with_all_the_evidence_gets_six_highs(reader, tmp_path, out):
    images, labels = reader.training
    rare = (labels != 4) | ((labels == 4).cumsum() <= 2)
    model = train(tmp_path / "m.onnx", images[rare], labels[rare], levels=7)
    flags = (
        "--grid",
        "u8",
        "--target",
        "all",
        "--min-psnr",
        12,
        "--defended",
        model,
        "--ensemble",
        reader.model,
    )
    search(out, model, save_data(tmp_path / "d.npz", images[:200], labels[:200]), *flags, epsilon=0.2)
    harrow("transfer", out, train(tmp_path / "other.onnx", images, labels, seed=2))
    harrow("diagnose", out, "--training", save_data(tmp_path / "t.npz", images[rare], labels[rare]))
    page = report(out)
    assert ratings(page) == ["High"] * 6
    assert all(text in page for text in ("Targets reached", "look masked", "Class 4 had as few as 2"))


def test_a_point_with_few_inputs_is_drawn_in_its_box_and_names_stay_text(tmp_path, out):
    name = "<img src=x onerror=alert(1)>&amp;'\u00e9"
    model = save_model(tmp_path / f"{name}.onnx", [make_node("Identity", ["x"], ["y"])], {}, [1, 1])
    bounds = "(declare-const X_0 Real)(declare-const Y_0 Real)(assert (>= X_0 -3))(assert (<= X_0 5))"
    (spec := tmp_path / f"{name}.vnnlib").write_text(bounds + "(assert (>= Y_0 5))")
    harrow("run", model, spec, "--evaluations", 5000, "--out", out)
    harrow("diagnose", out)
    page = report(out)
    assert '<circle cx="100.0"' in page
    assert "Y_0 = 5" in text_in(page, 'p class="answer"')
    assert "<img" not in page
    assert name in html.unescape(page)
    assert ratings(page)[0] == "Medium"


def test_hostile_text_stays_text_in_each_part_of_a_search(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path(HOSTILE)).mkdir(parents=True)  # a report keeps relative paths
    model = train(folder / "rounding.onnx", *reader.training, levels=7)
    (classes := folder / "classes.txt").write_text("".join(f"{HOSTILE}{i}\n" for i in range(10)))
    flags = ("--classes", classes, "--target", "all")
    search(folder / "run", model, shutil.copy(reader.data, folder), *flags, epsilon=0.2)
    harrow("transfer", folder / "run", shutil.copy(reader.model, folder))
    harrow("diagnose", folder / "run")
    page = report(folder / "run")
    assert "<blink" not in page
    parts = (f'section id="{name}"' for name in ("findings", "targets", "transfer", "diagnoses"))
    for part in ("title", "h3", 'p class="note"', 'p class="warning"', *parts):
        assert HOSTILE in text_in(page, part), part
    assert {row["label"] for row in table_in(page, "specs")} == {f"{HOSTILE}{i}" for i in reader.labels}


@pytest.mark.parametrize("relative", [False, True])
def test_it_names_no_folder_of_its_maker(reader, tmp_path, monkeypatch, relative):
    home = tmp_path / "client acme"
    for name in ("old", "new"):
        (home / name).mkdir(parents=True)
        shutil.copy(reader.model, home / name / "net.onnx")
    shutil.copy(reader.data, home)
    (home / "lost.csv").write_text("old/net.onnx,missing.vnnlib\n")
    monkeypatch.chdir(home)
    base = Path() if relative else home
    search(base / "data", base / "old/net.onnx", base / "test.npz")
    harrow("transfer", base / "data", base / "new/net.onnx")
    harrow("diagnose", base / "data")
    harrow("run", base / "lost.csv", "--out", base / "specs", status=2)
    pages = [report(base / name) for name in ("data", "specs")]
    assert not [page for page in pages if "acme" in page or tmp_path.name in page]
    assert f"model = {'' if relative else 'old/'}net.onnx" in text_in(pages[0], "pre")
    assert "new/net.onnx" in text_in(pages[0], 'section id="transfer"')


def test_it_has_radii_as_written_and_the_survivors_work(reader, out):
    said = search(out, reader.model, reader.data, epsilon="8/255,0.1,1/7").stdout
    assert re.findall(r"at linf (\S+):", said) == ["8/255", "0.1", "1/7"]
    page = report(out)
    assert text_in(page, "h1").endswith("ε = 1/7")
    assert "0.0313" not in page.split("<details>")[1]
    assert "8/255" in text_in(page, 'section id="curve"')
    assert f"survivor had {summary(out)['survivor_evaluations']:,} evaluations" in text_in(page, "header")


def test_what_a_longer_search_outdates_does_not_stay(reader, out):
    search(out, reader.model, reader.data, "--batch", 1, evaluations=100)
    harrow("transfer", out, reader.model)
    report(out)
    harrow("merge", out)
    assert (out / "report.html").exists()
    said = harrow("run", "--resume", "--out", out, "--evaluations", 2000).stderr
    assert not (out / "report.html").exists()
    assert not (out / "transfer.json").exists()
    assert "`harrow transfer` makes it again" in said


def test_a_back_ends_message_stays_text(tmp_path, out):
    (adapter := tmp_path / "refuser.py").write_text(REFUSER)
    flags = ("--backends", "reference", "--adapter", adapter, "--operators", "Relu", "--types", "float32")
    harrow("diff", "ops", *flags, "--evaluations", 100, "--seed", 1, "--out", out)
    page = report(out)
    assert "<blink" not in page
    assert HOSTILE in text_in(page, 'section id="faults"')


def test_the_policy_lets_the_pages_own_script_run(out):
    page = report(shutil.copytree(ROOT / "tests/fixtures/store-v2", out))
    (script,) = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'sha256-{digest}'" in html.unescape(page)


@pytest.mark.parametrize("name", ["store-v2", "store-v3"])
def test_an_older_store_gets_its_findings_shown(name, out):
    assert cards(report(shutil.copytree(ROOT / "tests/fixtures" / name, out)))


def test_it_reports_on_a_killed_run_of_the_first_format_without_its_files(out):
    shutil.copytree(ROOT / "tests/fixtures/store-v1", out)
    before = {file: file.read_bytes() for file in out.rglob("*.h5")}
    page = report(out)
    assert "Broke 1 of 3 specs" in page
    assert "The run is unfinished" in page
    assert before == {file: file.read_bytes() for file in out.rglob("*.h5")}


def test_of_many_ranks_the_least_useful_are_shown(out):
    harrow("run", MODEL, HOLDS, "--evaluations", 1000, "--out", out)
    count = 1000
    with h5py.File(out / "store.h5", "r+") as store:
        changed = {"rank": np.arange(count), "attempt_seconds": np.full(count, 100.0)}
        changed["search_seconds"] = np.where(np.arange(count) == 700, 5.0, 80.0)
        for name, data in list(store["reports"].items()):
            values, dtype = changed.get(name, np.repeat(data[:], count)), data.dtype
            del store["reports"][name]
            store["reports"].create_dataset(name, data=values, dtype=dtype)
    page = report(out)
    lines = table_in(page, "ranks")
    assert (len(lines), lines[0]["rank"], lines[0]["searching"]) == (16, "700", "5%")
    assert "1,000 ranks searched for 80% of the time" in text_in(page, 'section id="ranks"')
    shown = re.findall(r"  rank (\d+) on", harrow("status", out).stdout)
    assert (len(shown), shown[0]) == (8, "700")


def markup_by_row(page):
    assert "<blink" not in page
    articles = re.findall(r"<article>(.*?)</article>", page, re.DOTALL)
    return {int(re.search(r"Row (\d+)", one)[1]): one for one in articles}


def marks(card, tag):
    return [html.unescape(one) for one in re.findall(rf"<{tag}>(.*?)</{tag}>", card, re.DOTALL)]


def embedded(card, kind):
    return [io.BytesIO(base64.b64decode(one)) for one in re.findall(rf'"data:{kind};base64,(.*?)"', card)]


def stored(folder):
    """By row, the tensors of its last finding."""
    store = read_store(folder)
    return dict(zip(store.findings["row"], store.tensors_of(store.findings.index), strict=True))


def test_tags_go_by_their_names_and_their_hash_is_no_label(tmp_path):
    page = report(task_runs.tags(tmp_path))
    gains, loses = (markup_by_row(page)[row] for row in (1, 2))
    assert text_in(gains, "h3") == f"Row 1: gains {NAMES[0]}"
    assert (marks(gains, "del"), marks(gains, "ins"), marks(gains, "span")) == (
        [],
        NAMES[:1],
        ["bee", "dog"] * 2,
    )
    assert marks(loses, "del") == NAMES[:1]
    assert "counterexample no tags" in plain(loses)
    rows = table_in(page, "specs")
    assert [row["status"] for row in rows] == ["broken", "broken", "near miss", "misclassified"]
    assert not rows[0].keys() & {"label", "predicted"}
    assert ratings(page)[0] == "Medium"


def test_an_embedding_has_its_cosine_and_a_margin_its_value(tmp_path_factory):
    page = report(folder := task_runs.embed(tmp_path_factory.mktemp("embed")))
    assert text_in(page, "h1").startswith("The share of samples that keep their embedding is at most")
    assert markup_by_row(page)
    for row, card in markup_by_row(page).items():
        cosine = float(re.search(r"cosine to the original: (\S+) It must stay at 0.95 ", plain(card))[1])
        of_row = findings(folder) + findings(folder, "worst")
        pairs = [(one["x"].ravel(), stored(folder)[row]["original"]) for one in of_row if one["row"] == row]
        least = min(x @ own / np.linalg.norm(x) / np.linalg.norm(own) for x, own in pairs)
        assert cosine == pytest.approx(least, abs=1e-3)
    page = report(task_runs.margin(tmp_path_factory.mktemp("margin")))
    assert "keep the margin below 0 is at most 50.0%" in text_in(page, "h1")
    assert "margin 0.5 · ε = 0.3" in cards(page)[0]


def test_masks_of_any_size_have_one_colour_for_each_class(tmp_path):
    page = report(folder := task_runs.segment(tmp_path))
    legend = re.findall(r'--colour:#(\w+)">(.*?)<', page)
    colours = {html.unescape(name): list(bytes.fromhex(colour)) for colour, name in legend}
    assert len(set(legend)) == len({colour for colour, _ in legend}) == 3
    palette = np.array([colours[name] for name in NAMES[:3]])
    assert markup_by_row(page).keys() == {1, 2, 3}
    for row, card in markup_by_row(page).items():
        found = stored(folder)[row]
        before, after = (found[name].reshape(found["X"].shape)[0].argmax(0) for name in ("original", "X"))
        drawn = [np.array(Image.open(file)) for file in embedded(card, "image/png")[3:]]
        if row < 3:
            assert np.array_equal(drawn[:2], palette[[before, after]])
            assert np.array_equal(drawn[2] > 0, before != after)
        else:  # it is scaled down, and no colours are mixed
            assert np.array_equal(np.unique(drawn[1].reshape(-1, 3), axis=0), np.unique(palette, axis=0))
        iou = np.mean(
            [((before == n) & (after == n)).sum() / ((before == n) | (after == n)).sum() for n in range(3)]
        )
        assert f"{100 * (before != after).mean():.3g}% changed · IoU {iou:.3g}" in plain(card)
        assert f"bee {(before == 1).mean():.1%} {(after == 1).mean():.1%}" in plain(card)


def test_boxes_lie_on_both_pictures_with_what_became_of_them(tmp_path):
    by_row = markup_by_row(report(task_runs.detect(tmp_path)))
    ant = NAMES[0]
    headlines = [f"Row 1: {ant} vanishes", f"Row 2: {ant} becomes bee", "Row 3: bee appears"]
    assert [text_in(by_row[row], "h3") for row in (1, 2, 3)] == headlines

    def boxes(row, picture):
        figure = re.findall(r"<figure>(.*?)</figure>", by_row[row], re.DOTALL)[picture]
        found = re.findall(r'class="box (\w+).*?inset:(.*?)">\s*<span>(.*?)</span>', figure, re.DOTALL)
        return [(fate, inset, html.unescape(words)) for fate, inset, words in found]

    stays, place = ("kept", "10.00% 50.00% 50.00% 10.00%", "bee (1.00)"), "50.00% 10.00% 10.00% 70.00%"
    assert boxes(1, 0) == [stays, ("vanish", place, f"{ant} (0.55)")]
    assert boxes(1, 1) == [stays, ("vanish", place, f"{ant} is gone")]
    assert [fate for picture in range(3) for fate, *_ in boxes(2, picture)] == ["kept", "relabel"] * 2
    assert (boxes(3, 0), boxes(3, 1)[1][:2]) == ([stays], ("appear", place))
    assert re.search(rf"is relabelled {re.escape(ant)} \(0.55\) bee \(0\.\d\d\)", plain(by_row[2]))


def played(card):
    clips = []
    for file in embedded(card, "audio/wav"):
        with wave.open(file) as clip:
            assert clip.getparams()[:3] == (1, 2, 16000)
            clips.append(np.frombuffer(clip.readframes(clip.getnframes()), np.int16) / 32768)
    return clips


@pytest.mark.parametrize("kind", ["transcribe", "loudness"])
def test_a_sound_has_its_players_and_its_snr_and_no_distances(tmp_path, kind):
    page = report(folder := getattr(task_runs, kind)(tmp_path))
    assert markup_by_row(page).keys() == stored(folder).keys() != set()
    ratios = []
    for row, card in markup_by_row(page).items():
        (before, after), found = played(card), stored(folder)[row]
        assert np.array_equal([before, after], [found["original"], found["X"].ravel()])
        ratios.append(10 * np.log10((before**2).sum() / ((after - before) ** 2).sum()))
        assert f"SNR {ratios[-1]:.3g} dB" in card
        assert "L∞" not in card
        assert (marks(card, "del"), marks(card, "ins")) == (
            (["B"], ["C"]) if kind == "transcribe" else ([], [])
        )
    assert f"the least SNR is {min(ratios):.3g} dB" in page
    assert ratings(page)[2:4] == ["High" if kind == "transcribe" else "Low", "High"]


def test_a_phrase_is_a_target_that_was_reached(tmp_path):
    page = report(task_runs.transcribe(tmp_path, "--task", "transcribe", "--target", "A C C", silence=2))
    assert "samples that avoid the phrase is at most 50.0%" in text_in(page, "h1")
    assert cards(page)[0].startswith("Row 1: the phrase is reached")
    assert table_in(page, "scorecard")[1]["evidence"] == "1 of 2 samples reached the phrase."


def test_many_long_clips_leave_the_page_small(tmp_path):
    page = report(task_runs.transcribe(tmp_path, copies=2, silence=110_000))
    assert [len(played(card)) for card in markup_by_row(page).values()] == [2, 2, 2, 0]
    assert "The first 31.2 of 34.4 seconds" in cards(page)[0]
    assert "No players" in cards(page)[3]
    assert len(page) < 9_000_000


def test_a_text_has_its_changes_marked_and_its_radius_in_edits(tmp_path):
    page = report(folder := task_runs.text(tmp_path))
    assert text_in(page, "h1").endswith(" at 2 edits")
    assert [line["radius"] for line in table_in(page, "curve")] == ["1 edit", "2 edits"]
    assert len(markup_by_row(page)) == summary(folder)["sat"] > 2
    for row, card in markup_by_row(page).items():
        original, found = (
            html.unescape(re.sub("<.*?>", "", one)) for one in re.findall("<dd.*?</dd>", card, re.S)
        )
        signs = str.maketrans("␣⇥↵", " \t\n")
        assert row == 5 or original.translate(signs) == task_runs.TEXTS[row - 1] != found.translate(signs)
        count = int(re.search(r"· (\d) edit", card)[1])
        assert count == sum(
            max(map(len, pair)) for pair in zip(marks(card, "del"), marks(card, "ins"), strict=True)
        )
    assert not re.search(
        "ε|L∞|/255|--grid|distances", plain(page.partition("<details>")[0].partition("<body>")[2])
    )
    assert ratings(page)[0:4:3] == ["Low", "High"]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("so so so", "so sx so", ("so s[o] so", "so s[x] so")),
        ("not bad", "notbad ", ("not[␣]bad[]", "not[]bad[␣]")),
        ("a\nb c", "a\u200bb\tc", ("a[↵]b[␣]c", "a[⟨U+200B⟩]b[⇥]c")),
        ("aa", "aaa", ("aa[]", "aa[a]")),
        ("x" * 999 + "a", "x" * 999, (f"{'x' * 120} […] {'x' * 120}[a]", f"{'x' * 120} […] {'x' * 120}[]")),
    ],
)
def test_each_changed_character_can_be_seen(before, after, shown):
    both = vars(changed_characters(before, after)).values()
    assert (
        tuple("".join(f"[{x.text}]" if x.is_changed else x.text for x in pieces) for pieces in both) == shown
    )


def test_changed_words_are_counted():
    pairs = [("A B C", "A C"), ("A B C", "X Y B C D"), ("", "A B"), ("A", "")]
    assert [changed_words(*pair)[1] for pair in pairs] == [1, 3, 2, 1]


def test_a_volume_shows_its_most_changed_slice_and_one_name_is_that_of_its_mask(tmp_path):
    volume = np.zeros((1, 1, 4, 5, 6)) + np.array([-1, 1, -0.1, -1])[:, None, None]
    model = save_model(tmp_path / "volume.onnx", [make_node("Sigmoid", ["x"], ["y"])], {}, volume.shape)
    (tmp_path / "name.txt").write_text("liver")
    flags = ("--task", "segment", "--pixel-share", 0.25, "--classes", tmp_path / "name.txt")
    search(tmp_path / "run", model, save_array(tmp_path, volume), *flags)
    card = markup_by_row(report(tmp_path / "run"))[1]
    assert "25% changed · IoU 0.5 · slice 2 is drawn" in plain(card)
    assert "background 75.0% 50.0% liver 25.0% 50.0%" in plain(card)
    assert np.array_equal(Image.open(embedded(card, "image/png")[-1]), np.full((5, 6), 255))
