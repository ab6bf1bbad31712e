"""What the report says. tests/browser tries how it behaves."""

import base64
import hashlib
import html
import json
import re
import shutil

from classifiers import save_data, save_model, search, train
from harness import LIST, ROOT, harrow, summary
from onnx.helper import make_node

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
    return html.unescape(re.sub(r"<[^>]*>", "", inner))


def test_a_plain_run_gets_no_rating_that_it_has_not_earned(out):
    harrow("run", LIST, "--evaluations", 30_000, "--seed", 1, "--coverage", "nc", "--out", out, ranks=2)
    page = report(out)
    assert f"<h1>Broke {summary(out)['sat']} of 12 specs</h1>" in page
    assert ratings(page) == ["Low", "not measured", "High", "not measured", "not measured", "not measured"]
    assert page.count("<img") == 3 * summary(out)["sat"] > 0
    assert "Coverage (nc)" in page
    assert not re.search(r"https?:|(src|href)=\"(?!data:)", page)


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
    assert '<circle cx="300.0"' in page
    assert "<img" not in page
    assert name in html.unescape(page)
    assert ratings(page)[0] == "Medium"


def test_hostile_text_stays_text_in_each_part_of_a_search(reader, tmp_path):
    (folder := tmp_path / HOSTILE).mkdir(parents=True)
    model = train(folder / "rounding.onnx", *reader.training, levels=7)
    search(folder / "run", model, shutil.copy(reader.data, folder), epsilon=0.2)
    harrow("transfer", folder / "run", shutil.copy(reader.model, folder))
    harrow("diagnose", folder / "run")
    page = report(folder / "run")
    assert "<blink" not in page
    sections = (f'section id="{name}"' for name in ("findings", "transfer", "diagnoses"))
    for part in ("title", 'p class="note"', 'p class="warning"', *sections):
        assert HOSTILE in text_in(page, part), part
    # A job file doubles its quotes.
    assert HOSTILE.replace('"', '""') in text_in(page, "pre")
    data = re.search(r'<script id="spec-data"[^>]*>(.*?)</script>', page)[1]
    assert json.loads(data)[0][2] == str(model)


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


def test_it_reports_on_a_killed_run_of_the_first_format_without_its_files(out):
    shutil.copytree(ROOT / "tests/fixtures/store-v1", out)
    before = {file: file.read_bytes() for file in out.rglob("*.h5")}
    page = report(out)
    assert "Broke 1 of 3 specs" in page
    assert "The run is unfinished" in page
    assert before == {file: file.read_bytes() for file in out.rglob("*.h5")}
