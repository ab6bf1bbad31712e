"""The report in a real browser."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from browser import firefox
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from harness import DIGITS, MODEL, PATIENCE, ROOT, harrow

ROWS = 20_000
HOSTILE = "<script>document.title='taken'</script><b>&amp;.vnnlib"


@pytest.fixture(scope="module")
def driver():
    with firefox() as browser:
        yield browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Twelve specs, over and over, and last one that is missing."""
    folder = tmp_path_factory.mktemp("report")
    specs = sorted((DIGITS / "specs").iterdir())
    lines = [f"{MODEL},{specs[row % 12]},60" for row in range(ROWS - 1)]
    (folder / "list.csv").write_text("\n".join([*lines, f"{MODEL},{HOSTILE},60"]))
    harrow(
        "run", folder / "list.csv", "--evaluations", 400_000, "--seed", 1, "--out", folder / "run", status=2
    )
    harrow("report", folder / "run")
    return folder / "run/report.html"


@pytest.fixture
def page(driver, report):
    driver.get(report.as_uri())
    return driver


def column(page, name):
    number = [header.text for header in page.find_elements("css selector", "#specs th")].index(name) + 1
    return [cell.text for cell in page.find_elements("css selector", f"#specs td:nth-child({number})")]


def test_it_opens_on_the_outcome_and_stays_small(page):
    assert page.find_element("tag name", "h1").text.endswith("of 20,000 specs")
    assert page.find_element("id", "shown").text == "1 to 15 of 20000"
    assert set(column(page, "status")) == {"broken"}
    assert page.execute_script("return document.querySelectorAll('*').length") < 2000
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    widths = page.execute_script("return [...document.images].map((image) => image.naturalWidth)")
    assert set(widths) == {8}


def test_the_table_sorts_by_number_and_turns_pages(page):
    header = page.find_element("css selector", "#specs th button")
    header.click()
    header.click()
    assert column(page, "row")[:2] == ["20,000", "19,999"]
    page.find_element("id", "next").click()
    assert column(page, "row")[0] == "19,985"


def test_the_table_filters_by_status_and_by_text(page):
    Select(page.find_element("id", "status")).select_by_visible_text("near miss")
    assert page.find_element("id", "shown").text == "1 to 15 of 20"
    Select(page.find_element("id", "status")).select_by_visible_text("broken")
    page.find_element("id", "filter").send_keys("IMAGE1_")
    assert {Path(name).name for name in column(page, "spec")} == {"image1_eps0.1.vnnlib"}


def test_a_hostile_name_stays_text(page):
    page.find_element("id", "filter").send_keys("<script>")
    assert column(page, "spec") == [HOSTILE]
    assert page.title.startswith("Harrow")
    assert not page.find_elements("css selector", "#specs b")


def test_a_curve_is_on_the_first_screen_and_class_names_stay_text(driver, tmp_path):
    session = onnxruntime.InferenceSession(MODEL)
    (port,) = session.get_inputs()
    samples = np.random.default_rng(0).random((10, *port.shape[1:]), np.float32)
    labels = [session.run(None, {port.name: sample[None]})[0].argmax() for sample in samples]
    np.savez(tmp_path / "data.npz", x=samples, y=labels)
    (tmp_path / "classes.txt").write_text("".join(f"{HOSTILE}{i}\n" for i in range(10)))
    flags = ("--data", "data.npz", "--classes", "classes.txt", "--epsilon", "0.02,0.2", "--evaluations", 5000)
    harrow("run", "--model", MODEL, *flags, "--seed", 1, "--out", "run", cwd=tmp_path)
    harrow("report", tmp_path / "run")
    driver.get((tmp_path / "run/report.html").as_uri())
    chart = driver.find_element("css selector", "#curve svg").rect
    assert 200 < chart["height"] < driver.execute_script("return innerHeight") - chart["y"]
    assert set(column(driver, "label")) == {f"{HOSTILE}{label}" for label in labels}
    assert f"taken for {HOSTILE}" in driver.find_element("css selector", "article h3").text
    assert driver.title.startswith("Harrow")
    assert driver.execute_script("return document.body.scrollWidth <= innerWidth")


def open_task(driver, kind, folder):
    """Harrow's own Python has what it takes to build the models."""
    subprocess.run(["python", ROOT / "tests/cli/task_runs.py", kind, folder], check=True)
    driver.get((folder / "run/report.html").as_uri())


@pytest.mark.parametrize("kind", ["tags", "segment", "embed", "margin", "text"])
def test_each_task_fits_the_page_and_its_names_stay_text(driver, tmp_path, kind):
    open_task(driver, kind, tmp_path)
    assert driver.find_elements("tag name", "article")
    assert not driver.find_elements("tag name", "blink")
    assert driver.execute_script("return document.body.scrollWidth <= innerWidth")
    assert driver.execute_script("return [...document.images].every((image) => image.naturalWidth > 0)")
    assert all(mark.rect["width"] >= 2 for mark in driver.find_elements("css selector", "del, ins"))


def test_the_browser_can_play_the_sounds(driver, tmp_path):
    open_task(driver, "transcribe", tmp_path)
    players = "[...document.querySelectorAll('audio')]"
    have_loaded = f"return {players}.every((one) => one.readyState > 0 || one.error)"
    WebDriverWait(driver, PATIENCE).until(lambda _: driver.execute_script(have_loaded))
    lengths = driver.execute_script(f"return {players}.map((one) => Math.round(16000 * one.duration))")
    assert sorted(lengths) == [15, 15, 25, 25]


def test_a_box_lies_where_its_object_is_and_has_its_label(driver, tmp_path):
    open_task(driver, "detect", tmp_path)
    box = driver.find_element("css selector", ".box.appear")
    own, picture = box.rect, box.find_element("xpath", "../img").rect
    sides = [
        (own[start] - picture[start]) / picture[size] for start, size in (("x", "width"), ("y", "height"))
    ]
    sides += [own[size] / picture[size] for size in ("width", "height")]
    assert sides == pytest.approx([0.7, 0.5, 0.2, 0.4], abs=0.01)
    assert box.text.startswith("bee (0.")
