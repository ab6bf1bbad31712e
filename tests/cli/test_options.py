"""What follows from the options' declarations. As a program, this writes the tables of docs/options.md."""

import itertools
import json
import re
import shutil

import h5py
import pytest
from harness import BREAKS, HOLDS, LIST, MODEL, ROOT, harrow, stored_ids, summary

PAGE = ROOT / "docs/options.md"
GENERATED = re.compile(r"(?<=again\. -->\n).*(?=<!-- End of the generated)", re.DOTALL)
BRIEF = ("--evaluations", 500, "--seed", 1, "--threads", 1)
# No file is read before a refusal.
DATA = "--model m.onnx --data d.npz --epsilon 0.1"
TEXTS = "--model m.onnx --data d.npz --tokenizer t.json"
BOX = "--model m.onnx --range 0,1"
# Each flag with a rule, and a run that breaks it. Where no model is named, the run is on a list.
REFUSED = [
    ("--fail-below 0.9", ""),
    ("--expected e.csv", DATA),
    ("--list-timeouts", DATA),
    ("--per-spec 2", f"{DATA},0.2"),
    ("--keep-going", f"{DATA},0.2"),
    ("--model m.onnx", "--at-most 1"),
    ("--data d.npz", "--epsilon 0.1"),
    ("--labels y.npy", f"{DATA} --tolerance 1"),
    ("--samples 3", f"{BOX} --at-most 1"),
    ("--epsilon 0.1", ""),
    ("--epsilon 0.1,0.2", "--model m.onnx --data d.npz --protected sex"),
    ("--norm l2", f"{DATA} --column age=radius:2"),
    ("--cutoff 0.5", f"{DATA} --at-most 1"),
    ("--resize 8", DATA),
    ("--interpolation bicubic", DATA),
    ("--label-column y", DATA),
    ("--decimal comma", DATA),
    ("--no-check-reading", ""),
    ("--column age=fixed", ""),
    ("--tokenizer t.json", ""),
    ("--edits 1", "--model m.onnx --data d.npz"),
    ("--edits 1", f"{TEXTS} --strategy deephunter"),
    ("--edits 1", f"{TEXTS} --mean 0.5"),
    ("--text-column text", DATA),
    ("--sample-rate 8000", DATA),
    ("--standardize", DATA),
    ("--task embed", ""),
    ("--task embed", f"{DATA} --tolerance 1"),
    ("--task embed", f"{DATA} --ensemble n.onnx"),
    ("--pixel-share 0.1", f"{DATA} --task detect"),
    ("--min-iou 0.5", f"{DATA} --task embed"),
    ("--min-cosine 0.5", DATA),
    ("--events vanish", f"{DATA} --task segment"),
    ("--objects 1", DATA),
    ("--detector detr", DATA),
    ("--nms-iou 0.5", DATA),
    ("--at-least 0", f"{DATA} --tolerance 1"),
    ("--at-most 0", ""),
    ("--tolerance 1", BOX),
    ("--increasing age", f"{DATA} --protected sex"),
    ("--decreasing age", ""),
    ("--protected sex", f"{DATA} --agrees-with n.onnx"),
    ("--agrees-with n.onnx", ""),
    ("--elements 1", f"{DATA} --protected sex"),
    ("--transforms blur", "--strategy paper"),
    ("--grid u8", f"{DATA} --increasing age"),
    ("--target 1", f"{DATA} --tolerance 1"),
    ("--disjuncts 1", f"{DATA},0.2"),
    ("--ensemble n.onnx", f"{DATA} --agrees-with n.onnx"),
    ("--scaling fixed", ""),
    ("--scale 0.2", "--strategy deephunter"),
    ("--without exchange,pacing", "--strategy paper"),
    ("--without elites", "--engine ort"),
    ("--profile p.json", ""),
    ("--threshold 0.5", "--strategy deephunter"),
    ("--threshold 0.5", "--strategy critical --profile p.json"),
    ("--k 3", ""),
    ("--frequency 0.5", "--coverage kmnc"),
    ("--novelty 1", "--strategy paper"),
    ("--novelty 1", "--coverage none"),
    ("--novelty 1", "--engine ort"),
    ("--device cuda", "--engine simd"),
    ("--stepper kernel", "--grid u8"),
    ("--innermost lanes", "--engine torch"),
    ("--pace gpu", "--engine ort"),
    ("--no-cuda-graphs", "--device cpu"),
    ("--collectives mpi", "--engine simd"),
]


def declared(command):
    return json.loads(harrow(command, "--help=json").stdout)["options"]


def name_of(flag):
    return flag.split()[0].removeprefix("--").removeprefix("no-")


def table_row(option):
    def rules(key, verb):
        return [
            f"{rule['value']}{': ' * bool(rule['value'])}{verb} {rule['condition']}" for rule in option[key]
        ]

    def prose(text):
        return re.sub(r"--[a-z-]+(?: (?:paper|adaptive|linf)\b)?", r"`\g<0>`", text)

    marks = [
        word for word, key in (("adds", "adds"), ("fixed", "binds"), ("compared", "asks")) if option[key]
    ]
    cells = [
        f"`--{option['name']} {option['placeholder']}".strip() + "`",
        prose(option["help"]) + (f". *{', '.join(marks).capitalize()}*" if marks else ""),
        prose("; ".join(rules("needs", "needs") + rules("conflicts", "not with"))),
        ", ".join(sorted(set(option["commands"]) - {"run", "sweep"})) if "run" in option["commands"] else "",
    ]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def current_page():
    options = declared("run") + [option for option in declared("diff") if option["commands"] == ["diff"]]
    tables = [
        f"\n### {heading}\n\n| flag | meaning | where it applies | also taken by |\n|---|---|---|---|\n"
        + "".join(map(table_row, group))
        for heading, group in itertools.groupby((o for o in options if o["is_key"]), lambda o: o["heading"])
    ]
    page, count = GENERATED.subn(lambda _: "".join(tables) + "\n", PAGE.read_text())
    assert count == 1
    return page


def test_the_reference_page_is_current():
    assert PAGE.read_text() == current_page(), "run python tests/cli/test_options.py"


@pytest.mark.parametrize(("flag", "others"), REFUSED)
def test_a_refusal_names_the_flag_its_rule_and_a_mend(flag, others, tmp_path):
    (tmp_path / "d.npz").touch()
    inputs = () if "--model" in others else (LIST,)
    said = harrow("run", *inputs, *flag.split(), *others.split(), cwd=tmp_path, status=2).stderr
    name = name_of(flag)
    assert re.fullmatch(
        rf"--{name}( \S+)?: it (needs|does not go with) .+; .+, or leave --{name} out\n", said
    )
    assert not (tmp_path / "runs").exists()


def test_every_option_with_a_rule_is_tried():
    ruled = {option["name"] for option in declared("run") if option["needs"] or option["conflicts"]}
    assert ruled == {name_of(flag) for flag, _ in REFUSED}


def test_no_default_is_refused(out, tmp_path):
    lines = [f"{option['name']} = {option['default']}\n" for option in declared("run") if option["default"]]
    (tmp_path / "job.ini").write_text("".join(lines))
    harrow("run", MODEL, BREAKS, "--job", tmp_path / "job.ini", *BRIEF, "--engine", "ort", "--out", out)
    assert summary(out)["evaluations"] > 0


@pytest.mark.parametrize("name", ["store-v1", "store-v2", "store-v3", "store-v4", "store-v5"])
def test_an_earlier_releases_job_file_passes(name):
    assert harrow("sweep", ROOT / "tests/fixtures" / name / "job.ini", "--list").stdout.startswith("new ")


def test_the_job_files_that_come_with_harrow_pass():
    for job in [*(ROOT / "jobs").rglob("*.ini"), *(ROOT / "examples").rglob("*.ini")]:
        if job.parent.name != "diff" and not job.name.startswith("profile-"):
            assert harrow("sweep", job, "--list").stdout, job


def test_a_run_that_has_recorded_an_ignored_option_repeats_and_resumes(out, tmp_path):
    harrow("run", MODEL, BREAKS, HOLDS, *BRIEF, "--evaluations", 5000, "--out", out)
    job = (out / "job.ini").read_text()
    older = job.replace("scale = auto", "scale = 0.5").replace("\nk = auto", "\nk = 3")
    (out / "job.ini").write_text(older)
    with h5py.File(out / "store.h5", "r+") as store:
        store.attrs.modify("options", older)
        del store.attrs["options_xxh64"]
    harrow("replay", out)
    harrow("export", out, "--to", out / "exported")

    said = harrow("run", "--job", "job.ini", "--out", tmp_path / "again", cwd=out).stderr
    assert re.findall(r"note: the earlier run's (\S+) has no effect", said) == ["--scale", "--k"]
    assert (tmp_path / "again/job.ini").read_text() == job
    assert stored_ids(tmp_path / "again") == stored_ids(out) != []

    resuming = ("run", "--resume", "--out", out, "--evaluations", 20_000)
    assert "--k: it needs" in harrow(*resuming, "--k", 3, status=2).stderr
    harrow(*resuming)
    assert summary(out)["attempts"] == 2
    assert "scale = auto\n" in (out / "job.ini").read_text()


def test_a_run_resumes_from_an_earlier_releases_job_file(reader, out, tmp_path):
    shutil.copy(reader.model, tmp_path / "m.onnx")
    shutil.copy(reader.data, tmp_path / "d.npz")
    (tmp_path / "classes.txt").write_text("\n".join("abcdefghij"))
    older = (ROOT / "tests/fixtures/store-v4/job.ini").read_text().replace("/tmp/fixture", str(tmp_path))
    (tmp_path / "older.ini").write_text(older)
    harrow("run", "--job", tmp_path / "older.ini", "--out", out)
    before = summary(out)["evaluations"]

    # That release took --resize for arrays too, and recorded it in each row.
    (out / "job.ini").write_text(older.replace("resize = auto", "resize = 9") + '# HARROW_PACE="gpu"\n')
    with h5py.File(out / "store.h5", "r+") as store:
        recipes = store["instances/recipe"]
        recipes[:] = [recipe.replace(b'"resize":0', b'"resize":9') for recipe in recipes]
        del recipes.attrs["xxh64"]
    resuming = ("run", "--resume", "--out", out, "--spec-evaluations", 5000)
    assert "in another way" in harrow(*resuming, "--resize", 10, status=2).stderr
    harrow(*resuming)
    assert (summary(out)["attempts"], summary(out)["evaluations"] > before) == (2, True)


def test_only_a_runs_own_job_file_may_hold_an_ignored_option(out, tmp_path):
    harrow("run", MODEL, BREAKS, *BRIEF, "--strategy", "paper", "--scale", 0.5, "--out", out)
    changed = ("--strategy", "adaptive", "--out", tmp_path / "changed")
    for copy in (out / "copy.ini", tmp_path / "job.ini"):
        shutil.copy(out / "job.ini", copy)
        assert "--scale: it needs" in harrow("run", "--job", copy, *changed, status=2).stderr
    again = ("run", "--job", out / "job.ini", *changed)
    assert "--scale: it needs" in harrow(*again, "--scale", 0.5, status=2).stderr
    harrow(*again)
    assert "scale = auto\n" in (tmp_path / "changed/job.ini").read_text()


def test_a_command_refuses_only_among_its_own_options(reader, tmp_path):
    shutil.copy(reader.model, tmp_path / "m.onnx")
    shutil.copy(reader.data, tmp_path / "d.npz")
    (tmp_path / "job.ini").write_text("model = m.onnx\ndata = d.npz\nfrequency = 0.5\nk = 3\n")
    harrow("profile", "--job", "job.ini", "--to", "p.json", cwd=tmp_path)
    assert json.loads((tmp_path / "p.json").read_text())["models"][0]["frequency"] == 0.5
    assert "--k: it needs" in harrow("coverage", "--job", "job.ini", cwd=tmp_path, status=2).stderr


def test_each_help_has_the_options_that_name_its_command_under_their_headings():
    options = [option for option in declared("run") if option["is_key"]]
    for command in {command for option in options for command in option["commands"]}:
        sections = re.findall(r"^(\w.*):\n((?:  .*\n)+)", harrow(command, "--help").stdout, re.MULTILINE)
        shown = [
            (heading, name)
            for heading, text in sections
            for name in re.findall(r"^  --([\w-]+)", text, re.MULTILINE)
            if heading not in ("Options", "Differential testing")
        ]
        assert shown == [(o["heading"], o["name"]) for o in options if command in o["commands"]], command


if __name__ == "__main__":
    PAGE.write_text(current_page())
