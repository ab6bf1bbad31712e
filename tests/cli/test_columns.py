"""A table's columns reach the model as their owner meant them, or are refused."""

import harrow as package
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from harness import harrow, results, sat_rows, statuses, summary
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

BRIEF = ("--spec-evaluations", 300, "--seed", 1, "--threads", 1)
CITIES = ["Graz", "Lyon", "Porto"]


def people(count=120, cities=CITIES):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "female": random.integers(0, 2, count),
            "age": random.integers(18, 80, count),
            "city": random.choice(cities, count),
            "income": random.integers(1000, 9000, count),
        }
    )
    score = (
        (table.income - 5000) / 2000 + (table.age - 50) / 30 + (table.city == cities[0]) - table.female / 2
    )
    return table.assign(decision=np.where(score > 0, "granted", "declined"))


def export(path, fitted, example):
    path.write_bytes(to_onnx(fitted, example).SerializeToString())
    return path


def pipeline(path, table):
    """With an input for each column."""
    features = table.drop(columns="decision").astype(dict.fromkeys(["female", "age", "income"], "float32"))
    steps = (
        (StandardScaler(), ["female", "age", "income"]),
        (OneHotEncoder(handle_unknown="ignore"), ["city"]),
    )
    fitted = make_pipeline(make_column_transformer(*steps), LogisticRegression())
    return export(path, fitted.fit(features, table.decision), features[:1])


def matrix_model(path, x, y, *steps):
    """With one input for all columns, and so without their names."""
    x = np.float32(x)
    fitted = make_pipeline(*(steps or (StandardScaler(), LogisticRegression()))).fit(x, y)
    return export(path, fitted, x[:1]), fitted


def run(out, model, data, *flags, status=0):
    if isinstance(data, pd.DataFrame):
        data.to_csv(data := out.parent / "d.csv", index=False)
    return harrow("run", "--model", model, "--data", data, *BRIEF, *flags, "--out", out, status=status)


def refusal(out, model, data, *flags):
    said = run(out, model, data, *flags, status=2).stderr
    assert not (out / "results.csv").exists()
    return said


def parts(out, *names):
    harrow("replay", out)
    table = package.Run(out).table
    assert len(table) > 0
    return [table.xs(name, level="part") for name in names]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A model, and the statuses of its table."""
    folder = tmp_path_factory.mktemp("clean")
    model = pipeline(folder / "m.onnx", people())
    run(folder / "out", model, people(), "--column", "income=radius:500")
    assert {"broken", "survived"} <= set(statuses(folder / "out"))
    return model, statuses(folder / "out")


def grouped(table, mark, fraction=""):
    return table.assign(income=[f"{value:,}".replace(",", mark) + fraction for value in table.income])


def with_ticket(table):
    return pd.concat([pd.Series([f"# {i}" for i in table.index], name="ticket"), table], axis=1)


FORMS = {
    "titles": (lambda t: "Loans,,,,\nMade by,us,,,\n,,,,\n" + t.to_csv(index=False), ()),
    "bars": (lambda t: t.to_csv(sep="|"), ()),
    "savetxt": (lambda t: "# made, by, us\n# " + t[t.columns[::-1]].to_csv(index=False), ()),
    "rows with a hash": (lambda t: with_ticket(t).to_csv(index=False), ()),
    "capitals": (lambda t: t.to_csv(index=False).upper(), ()),
    "padding": (lambda t: t.to_csv(index=False).replace(",", " , "), ()),
    "a flag that is no label": (lambda t: t.assign(phone=t.index % 2).to_csv(index=False), ()),
    "spaces in numbers": (lambda t: grouped(t, "\u202f").to_csv(index=False), ()),
    "thousands and cents": (lambda t: grouped(t, ",", ".00").to_csv(index=False), ()),
    "German": (lambda t: grouped(t, ".", ",0").to_csv(index=False, sep=";"), ()),
    "thousands, as told": (lambda t: grouped(t, ",").to_csv(index=False), ("--decimal", "point")),
    "thousands": (lambda t: grouped(t, ",").to_csv(index=False), "column 'income' has '"),
    "German thousands": (lambda t: grouped(t, ".").to_csv(index=False, sep=";"), "--decimal comma"),
    "thousands without quotes": (
        lambda t: grouped(t, ",").to_csv(index=False).replace('"', ""),
        "needs quotes",
    ),
    "dollars": (lambda t: t.assign(income="$" + t.income.astype(str)).to_csv(), "words such as '$"),
    "a comment": (lambda t: t.to_csv(index=False).replace("\n", "\n# a, b, c, d, e\n", 1), ()),
    "units": (lambda t: t.to_csv(index=False).replace("\n", "\nflag,years,,euros,\n", 1), "both look like"),
    "codes": (lambda t: grouped(t, ",").assign(codes="1,2").to_csv(), "--decimal"),
    "a name twice": (lambda t: pd.concat([t, t.age], axis=1).to_csv(), "both have the name of the input"),
    "an unknown city": (lambda t: t.replace("Lyon", "Lyons").to_csv(), "'city' has 'Lyons', which the model"),
    "two outcomes": (lambda t: t.assign(review=t.decision).to_csv(), "--label-column"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_gives_the_clean_ones_result_or_its_cause(tmp_path, out, clean, form):
    write, outcome = FORMS[form]
    (tmp_path / "t.csv").write_text(write(people()))
    words = (out, clean[0], tmp_path / "t.csv", "--column", "income=radius:500")
    if isinstance(outcome, str):
        assert outcome in refusal(*words)
    else:
        run(*words, *outcome)
        assert statuses(out) == clean[1]
        original, found = parts(out, "original", "found")
        assert list(original.filter(regex="(?i)income").squeeze()) == list(people().income[found.index - 1])


@pytest.mark.parametrize(("known", "written"), [([" a", " b"], [" a", " b"]), (["Aa", "Bb"], ["AA", "bb"])])
def test_findings_have_the_tables_own_strings(tmp_path, out, known, written):
    model = pipeline(tmp_path / "m.onnx", people(cities=known))
    run(out, model, people(cities=written), "--column", "city=free")
    original, found = parts(out, "original", "found")
    assert set(original.city) == set(found.city) == set(written)
    assert (original.city != found.city).all()


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("kind", ["fairness", "robustness", "regression"])
def test_the_outcome_is_found_or_asked_for_wherever_it_stands(tmp_path, out, place, kind):
    """No column is ever shifted into another's place."""
    table = people(300).assign(phone=lambda t: t.index % 2)
    x = table[["female", "income", "phone"]]
    if kind == "regression":
        y, flags = x.income / 100 - 5 * x.female, ("--at-most", 60)
        model, _ = matrix_model(tmp_path / "m.onnx", x, y, LinearRegression())
    else:
        y = np.int64(table.decision == "granted")
        flags = ("--protected", "female") if kind == "fairness" else ("--column", "income=radius:300")
        model, _ = matrix_model(tmp_path / "m.onnx", x, y)
    data = x.copy()
    data.insert(place, "outcome", y)
    run(tmp_path / "told", model, data, *flags, "--samples", 40, "--label-column", "outcome")
    assert sat_rows(tmp_path / "told")
    if place in (0, 3):
        run(out, model, data, *flags, "--samples", 40)
        assert statuses(out) == statuses(tmp_path / "told")
    else:
        assert "--label-column" in refusal(out, model, data, *flags)


def dummies(drop_first=False, prefix="city"):
    table = people()
    cities = pd.get_dummies(table.city, prefix=prefix, drop_first=drop_first)
    return pd.concat([table[["age", "income"]], cities, table.female], axis=1), np.int64(
        table.decision == "granted"
    )


def changes_with_city(fitted, x, cities):
    """The rows whose class another city changes."""
    others = [
        x.assign(**{one: one == city for one in cities}) for city in [*cities, *[None] * (len(cities) == 2)]
    ]
    answers = np.array([fitted.predict(np.float32(rows)) for rows in others])
    return list(np.flatnonzero(answers.min(0) != answers.max(0)) + 1)


@pytest.mark.parametrize(
    ("form", "flags"),
    [
        ({}, "--protected city"),
        ({}, "--protected city_Lyon"),
        ({}, "--column city=free"),
        ({}, "--protected city --column city_Lyon=whole --column *=whole"),
        ({"prefix": None}, "--protected Graz,Lyon,Porto"),
        ({"drop_first": True}, "--protected city"),
        ({"drop_first": True}, "--column city_Lyon=free --column city_Porto=free"),
    ],
)
def test_one_hot_columns_stay_one_hot(tmp_path, out, form, flags):
    x, y = dummies(**form)
    model, fitted = matrix_model(tmp_path / "m.onnx", x, y)
    cities = list(x.columns[2:-1])
    run(out, model, x, *flags.split())
    assert sat_rows(out) == changes_with_city(fitted, x, cities)
    (found,) = parts(out, "second" if "protected" in flags else "found")
    assert set(found[cities].sum(axis=1)) == ({0, 1} if len(cities) == 2 else {1})


@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_of_an_array_stay_one_hot(tmp_path, out, drop_first):
    x, y = dummies(drop_first)
    model, fitted = matrix_model(tmp_path / "m.onnx", x, y)
    np.save(tmp_path / "x.npy", np.float32(x))
    run(out, model, tmp_path / "x.npy", "--protected", "X_2,X_3" + ",X_4" * (not drop_first))
    assert sat_rows(out) == changes_with_city(fitted, x, list(x.columns[2:-1]))
    run(tmp_path / "near", model, tmp_path / "x.npy", "--epsilon", 0.9)
    assert sat_rows(tmp_path / "near")
    for row, found in package.Run(tmp_path / "near").counterexamples.items():
        assert list(found["X"][0, 2:-1]) == list(x.iloc[row - 1, 2:-1])


def test_a_wide_group_gives_each_of_its_categories_and_a_short_spec(tmp_path, out):
    random = np.random.default_rng(0)
    zones = pd.get_dummies(random.permutation(np.arange(300) % 100), prefix="zone")
    x = pd.concat([pd.DataFrame({"size": random.normal(size=300).round(2)}), zones], axis=1)
    model, fitted = matrix_model(tmp_path / "m.onnx", x, np.int64(x["size"] > 0))
    flags = ("--protected", "zone", "--samples", 30)
    run(out, model, x, *flags, "--spec-evaluations", 2000)
    assert sat_rows(out) == changes_with_city(fitted, x[::10], list(zones))
    (found,) = parts(out, "second")
    assert set(found[list(zones)].sum(axis=1)) == {1}
    harrow("spec", "--model", model, "--data", tmp_path / "d.csv", *flags, "--to", tmp_path / "specs")
    assert (tmp_path / "specs/vnnlib/1.vnnlib").read_text().count("<=") < 100 * 100 / 4


def test_rare_flags_with_like_names_are_asked_about(tmp_path, out):
    x, y = dummies()
    x = x[["age", "income"]].assign(has_cat=x.index == 3, has_dog=x.index % 50 == 7)
    model, _ = matrix_model(tmp_path / "m.onnx", x, y)
    for flags in (("--epsilon", 1), ("--column", "*=free"), ("--column", "*=radius:2")):
        assert "'has=apart'" in refusal(out, model, x, *flags)
    assert "has_dog (by the radius" in run(out, model, x, "--epsilon", 1, "--column", "has=apart").stderr
    run(tmp_path / "fixed", model, x, "--epsilon", 1, "--column", "has=fixed")


@pytest.mark.parametrize("name", ["class", "y"])
def test_an_input_may_have_a_name_that_labels_have(tmp_path, out, name):
    table = people(300)
    x, y = (
        table[["income", "female"]].assign(**{name: table.index % 2}),
        np.int64(table.decision == "granted"),
    )
    model, _ = matrix_model(tmp_path / "m.onnx", x, y)
    said = run(out, model, x.assign(survived=y)[["survived", *x]], "--protected", "female").stderr
    assert f"income, female, {name}; in this order" in said


def test_a_gap_fails_its_row_in_a_column_that_has_no_imputer(tmp_path, out):
    x = (people()[["age", "income"]] / [1, 1000]).astype("float32")
    steps = make_column_transformer((SimpleImputer(), [1]), (StandardScaler(), [0])), LogisticRegression()
    model, _ = matrix_model(tmp_path / "m.onnx", x, people().decision, *steps)
    x.loc[0, "income"] = x.loc[1, "age"] = np.nan
    run(out, model, x, "--epsilon", 1, status=2)
    assert [row["row"] for row in results(out) if row["status"] == "error"] == ["2"]


def test_a_radius_leaves_a_group_alone_and_a_doubtful_one_is_asked_about(tmp_path, out):
    x, y = dummies(drop_first=True)
    model, _ = matrix_model(tmp_path / "m.onnx", x, y)
    assert "may be one-hot" in refusal(out, model, x, "--protected", "city_Lyon")
    run(tmp_path / "apart", model, x, "--protected", "city_Lyon", "--column", "city=apart")
    first, second = parts(tmp_path / "apart", "first", "second")
    assert list((first != second).any()) == [name == "city_Lyon" for name in x]
    run(out, model, x, "--epsilon", 1)
    original, found = parts(out, "original", "found")
    assert original.filter(like="city").equals(found.filter(like="city"))


@pytest.mark.parametrize("file", ["d.csv", "d.npy"])
@pytest.mark.parametrize(
    "last", [LogisticRegression(), RandomForestClassifier(5, max_depth=3, random_state=0)]
)
def test_missing_numbers_go_to_a_model_that_takes_them(tmp_path, out, last, file):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=(60, 3)).round(2), random.integers(0, 5, 60)])
    y = np.int64(x[:, :3].sum(1) > 0)
    x[random.random(x.shape) < 0.15] = np.nan
    model, fitted = matrix_model(tmp_path / "m.onnx", x, y, SimpleImputer(), last)
    pd.DataFrame(x, columns=list("abcd")).to_csv(tmp_path / "d.csv", index=False, na_rep="NA")
    np.save(tmp_path / "d.npy", x)
    said = run(out, model, tmp_path / file, "--epsilon", 0.3, "--range=-9,9").stderr
    assert "warning" not in said
    own = fitted.predict(np.float32(x))
    harrow("minimize", out)
    harrow("replay", out)
    harrow("report", out)
    found = {row - 1: tensors["X"] for row, tensors in package.Run(out).counterexamples.items()}
    assert any(np.isnan(point).any() for point in found.values())
    session = onnxruntime.InferenceSession(model)
    for row, point in found.items():
        assert (np.isnan(point[0]) == np.isnan(x[row])).all()
        assert np.nanmax(np.abs(point[0] - x[row])) <= 0.3 + 1e-6
        assert session.run(None, {"X": point})[0] != own[row]
    if isinstance(last, LogisticRegression):
        moving = ~np.isnan(x) & [True, True, True, file == "d.npy"]
        reach = 0.3 * moving @ np.abs(last.coef_[0])
        assert sorted(found) == list(np.flatnonzero(np.abs(fitted.decision_function(np.float32(x))) < reach))
        assert summary(out)["engines"] == ["simd"]


def test_a_missing_number_fails_its_row_in_a_model_that_cannot_take_it(tmp_path, out, clean):
    table = people().astype({"age": "Int64"})
    table.loc[2, "age"] = None
    run(out, clean[0], table, "--epsilon", 1, status=2)
    assert [row["row"] for row in results(out) if "d.csv:4: column 'age' has no value" in row["message"]] == [
        "3"
    ]


@pytest.mark.parametrize(
    ("column", "flags", "mend"),
    [
        ({"age": 45}, "--column age=radius:20", "--column age=18..80"),
        ({"age": 45}, "--column age=radius:10%", "--column age=18..80,radius:10%"),
        ({"age": 45}, "--column age=free", "--column age=18..80"),
        ({"age": 45}, "--epsilon 2", "--column age=fixed"),
        ({"age": lambda t: 45 + t.index % 2}, "--column age=radius:20", "--column age=18..80"),
        ({"age": lambda t: 45 + t.index % 2}, "--epsilon 20", "--column age=18..80"),
        ({}, "--column age=radius:0.5", "--column age=real"),
        ({"city": "Graz"}, "--column city=free", "--column city=is:Graz,is:Lyon"),
    ],
)
def test_a_radius_is_never_cut_to_nothing(out, clean, column, flags, mend):
    table = people().assign(**column)
    said = refusal(out, clean[0], table, *flags.split())
    assert f"column '{mend.split()[1].split('=')[0]}'" in said
    run(out, clean[0], table, *flags.split(), *mend.split())
    assert "error" not in statuses(out)


@pytest.mark.parametrize("heading", [True, False])
def test_findings_are_in_the_tables_own_units(tmp_path, out, heading):
    x = np.random.default_rng(0).uniform([20, 1e4], [80, 9e4], (50, 2)).round(2)
    scaled = (x - [50, 5e4]) / [17, 25_000]
    model, _ = matrix_model(tmp_path / "m.onnx", scaled, scaled.sum(1) > 0, LogisticRegression())
    pd.DataFrame(x, columns=["weight", "income"]).to_csv(tmp_path / "t.csv", index=False, header=heading)
    run(out, model, tmp_path / "t.csv", "--mean", "50,50000", "--std", "17,25000", "--column", "X_0=radius:5")
    original, found = (part.to_numpy() for part in parts(out, "original", "found"))
    assert (original == x[np.array(sat_rows(out)) - 1]).all()
    assert (found[:, 1] == original[:, 1]).all()
    assert np.abs(found - original).max() == pytest.approx(5, abs=1e-3)
