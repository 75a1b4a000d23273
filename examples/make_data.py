"""Cross-validated predictions on the data sets that ship with scikit-learn: python examples/make_data.py

See README.md in this folder for the sources.
"""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

HERE = Path(__file__).parent
MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "forest": RandomForestClassifier(100, random_state=0),
    "knn": make_pipeline(StandardScaler(), KNeighborsClassifier(9)),
    "bayes": GaussianNB(var_smoothing=1e-3),
    "tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
}


def save(frame, name):
    path = HERE / name
    path.parent.mkdir(exist_ok=True, parents=True)
    frame.write_csv(path)


def probabilities(model, x, y, splitter):
    """Each row's fold, and its probabilities from the model that did not train on it."""
    splits, fold = list(splitter.split(x, y)), np.zeros(len(y), int)
    for number, (_, test) in enumerate(splits, 1):
        fold[test] = number
    return fold, cross_val_predict(MODELS[model], x, y, cv=splits, method="predict_proba").round(4)


def breast_cancer():
    data = datasets.load_breast_cancer()
    diagnosis = data.target_names[data.target]
    feature = dict(zip(data.feature_names, data.data.T, strict=True))
    # The measurements themselves serve as markers. A few are blanked, as in a real study.
    markers = pl.DataFrame(
        {
            "diagnosis": diagnosis,
            "texture": feature["worst texture"],
            "smoothness": feature["worst smoothness"],
            "regularity": (1 - feature["worst symmetry"]).round(4),
        }
    )
    save(markers.with_columns(pl.when(pl.row_index() % 40 != 7).then("smoothness")), "data/markers.csv")

    # Three weak features, so that the models differ.
    x = np.column_stack([feature[f"mean {name}"] for name in ("texture", "smoothness", "symmetry")])
    splitter = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = {name: probabilities(name, x, data.target, splitter)[1][:, 0] for name in ("logistic", "forest", "knn")}
    for name in ("data/breast_cancer.csv", "analysis/predictions.csv"):
        save(pl.DataFrame({"diagnosis": diagnosis, **scores}), name)


def wine():
    data = datasets.load_wine()
    names = ["barolo", "grignolino", "barbera"]
    fold, p = probabilities(
        "logistic", data.data[:, 1:5], data.target, StratifiedKFold(5, shuffle=True, random_state=0)
    )
    columns = {"fold": fold, "cultivar": np.array(names)[data.target]}
    save(pl.DataFrame(columns | {f"p_{name}": p[:, k] for k, name in enumerate(names)}), "data/wine.csv")


def diabetes():
    x, y = datasets.load_diabetes(return_X_y=True)
    models = {"ridge": Ridge(0.1), "forest": RandomForestRegressor(100, random_state=0)}
    splitter = KFold(5, shuffle=True, random_state=0)
    fitted = {name: cross_val_predict(model, x, y, cv=splitter).round(1) for name, model in models.items()}
    save(pl.DataFrame({"progression": y, **fitted}), "data/diabetes.csv")


def digit_views():
    """Five data sets: the same four digits, each seen through another two rows of pixels. The 9 is rare."""
    x, y = datasets.load_digits(return_X_y=True)
    sizes = {3: 60, 5: 60, 8: 60, 9: 12}
    kept = np.concatenate([np.flatnonzero(y == digit)[:count] for digit, count in sizes.items()])
    for view, row in {"top": 0, "upper": 2, "middle": 3, "lower": 4, "bottom": 6}.items():
        for model in list(MODELS)[:4]:
            fold, p = probabilities(
                model, x[kept, 8 * row : 8 * row + 16], y[kept], KFold(10, shuffle=True, random_state=0)
            )
            columns = {"fold": fold, "digit": y[kept]} | {f"p_{digit}": p[:, k] for k, digit in enumerate(sizes)}
            save(pl.DataFrame(columns), f"data/digits/{view}/{model}.csv")


def benchmark():
    """Seven problems, each with its own classes, and five models in ten folds."""
    iris, wine, cancer, digits = (
        load() for load in (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits)
    )
    x, progression = datasets.load_diabetes(return_X_y=True)
    speeds = np.array(["slow", "middling", "fast"])[np.digitize(progression, np.quantile(progression, [1 / 3, 2 / 3]))]
    round_, sharp = (np.flatnonzero(np.isin(digits.target, kept))[:240] for kept in ([3, 5, 8, 9], [1, 7]))
    problems = {
        "iris": (iris.data, iris.target_names[iris.target]),
        "wine": (wine.data, np.array(["barolo", "grignolino", "barbera"])[wine.target]),
        "breast cancer": (cancer.data, cancer.target_names[cancer.target]),
        "diabetes": (x, speeds),
        "round digits": (digits.data[round_], digits.target[round_]),
        "one or seven": (digits.data[sharp], np.where(digits.target[sharp] == 1, "one", "seven")),
        "parity": (digits.data[-400:], np.where(digits.target[-400:] % 2, "odd", "even")),
    }
    for name, (x, y) in problems.items():
        for model in MODELS:
            fold, p = probabilities(model, x, y, StratifiedKFold(10, shuffle=True, random_state=0))
            scores = {f"p_{label}": p[:, k] for k, label in enumerate(np.unique(y))}
            save(pl.DataFrame({"fold": fold, "label": y, **scores}), f"data/benchmark/{name}/{model}.csv")


def runs():
    """The benchmark as a suite would publish it: only the accuracy of each run."""
    tables = []
    for path in sorted(HERE.glob("data/benchmark/*/*.csv")):
        rows = pl.read_csv(path, schema_overrides={"label": pl.String})
        scores = rows.select(pl.col("^p_.*$"))
        is_right = np.array(scores.columns)[scores.to_numpy().argmax(axis=1)] == ("p_" + rows["label"]).to_numpy()
        folds = rows.with_columns(accuracy=is_right).group_by("fold").agg(pl.mean("accuracy").round(4)).sort("fold")
        tables.append(folds.select(pl.lit(path.parent.name).alias("dataset"), pl.lit(path.stem).alias("model"), "*"))
    save(pl.concat(tables), "data/runs.csv")


def payments():
    """A stand-in for fraud: the scores are a real model's for the digit 8; days, segments and amounts are drawn."""
    x, y = datasets.load_digits(return_X_y=True)
    fraud, rng = y == 8, np.random.default_rng(0)
    score = probabilities("logistic", x[:, :40], fraud, StratifiedKFold(5, shuffle=True, random_state=0))[1][:, 1]
    day, segment = rng.integers(0, 21, len(y)), rng.choice(["online", "store"], len(y))
    segment[fraud & (day >= 14)] = "online"
    columns = {"day": [date(2026, 3, 2) + timedelta(int(d)) for d in day], "segment": segment}
    columns |= {
        "amount": rng.lognormal(3.5, 0.6, len(y)).round(2),
        "fraud": fraud.astype(int),
        "score": score,
    }
    save(pl.DataFrame(columns).sort("day", maintain_order=True), "data/payments.csv")


def diagnostic_study():
    """Two measurements as markers, a third cut into five ratings, and the tumour's size as a subgroup."""
    data = datasets.load_breast_cancer()
    feature = dict(zip(data.feature_names, data.data.T, strict=True))
    ratings = np.array(["absent", "slight", "moderate", "marked", "severe"])
    columns = {
        "diagnosis": data.target_names[data.target],
        "size": np.where(feature["mean radius"] < 14, "small", "large"),
        "texture": feature["worst texture"],
        "smoothness": feature["worst smoothness"],
        "concavity": ratings[np.digitize(feature["mean concavity"], [0.025, 0.05, 0.1, 0.18])],
    }
    save(pl.DataFrame(columns), "data/diagnostic.csv")


def validation_study():
    """All drawn at random: two models are fitted to one cohort, and applied in six centres that differ from it."""
    rng = np.random.default_rng(0)

    def cohort(rows, shift):
        x = rng.normal(size=(rows, 12))
        return x, rng.logistic(size=rows) < shift + 0.8 * x[:, 0] + 0.6 * x[:, 1] + 0.5 * np.abs(x[:, 2])

    developed, centre = cohort(300, -2.0), np.repeat(np.arange(6), [620, 480, 410, 350, 330, 210])
    x, relapse = cohort(len(centre), rng.normal(-2.3, 0.25, 6)[centre])
    columns = {"centre": np.array(list("ABCDEF"))[centre], "relapse": relapse.astype(int)}
    for name, count in {"basic": 1, "full": 12}.items():
        model = LogisticRegression(C=1e6).fit(developed[0][:, :count], developed[1])
        columns[name] = model.predict_proba(x[:, :count])[:, 1].round(6)
    save(pl.DataFrame(columns), "data/validation.csv")


def reader_study():
    """All drawn at random: six readers rate 150 scans from 1 to 5, once without a computer's aid and once with it."""
    rng, readers, cases = np.random.default_rng(0), 6, 150
    aided, reader, case = np.indices((2, readers, cases)).reshape(3, -1)
    cancer = rng.random(cases) < 0.4
    skill = rng.normal(1.3, 0.2, readers)[reader] + aided * rng.normal(0.35, 0.1, readers)[reader]
    evidence = 0.7 * rng.normal(size=cases)[case] + 0.7 * rng.normal(size=len(case)) + skill * cancer[case]
    columns = {"reading": np.array(["unaided", "aided"])[aided], "reader": reader + 1, "scan": case + 1}
    columns |= {"cancer": cancer[case].astype(int), "rating": np.digitize(evidence, [-0.3, 0.4, 1.1, 1.8]) + 1}
    save(pl.DataFrame(columns), "data/readers.csv")


def prognosis():
    """All drawn at random: relapse within 1, 3 and 5 years, with death as a competing event and loss to follow-up.

    `clinical` knows one of two risk factors, and `full` both. Each gives the risks that held in an earlier cohort, in
    which relapse came a little sooner.
    """
    rng, rows, dying = np.random.default_rng(0), 1500, 0.03
    stage, marker = rng.normal(size=(2, rows))
    relapse = rng.exponential(1 / (0.07 * np.exp(0.6 * stage + 0.5 * marker)))
    ends = np.stack([rng.uniform(0.5, 9, rows), relapse, rng.exponential(1 / dying, rows)])
    columns = {
        "years": ends.min(axis=0).round(2),
        "status": np.array(["censored", "relapse", "death"])[ends.argmin(axis=0)],
    }
    for name, hazard in {
        "clinical": 0.085 * np.exp(0.55 * stage),
        "full": 0.08 * np.exp(0.6 * stage + 0.5 * marker),
    }.items():
        for years in (1, 3, 5):
            columns[f"{name}_{years}"] = (hazard / (hazard + dying) * (1 - np.exp(-(hazard + dying) * years))).round(5)
    save(pl.DataFrame(columns), "data/prognosis.csv")


def judge():
    """All drawn at random, by no model and no person: a judge grades 600 answers under three prompts.

    A third of the answers also have a reference verdict. The judge is unsure where its probability is near a half.
    """
    rng, answers = np.random.default_rng(0), 600
    is_right, is_reviewed = rng.random(answers) < 0.7, rng.random(answers) < 1 / 3
    difficulty, lines = rng.normal(size=answers), []
    for prompt, skill in {"plain": 1.7, "rubric": 2.4, "reasoned": 2.5}.items():
        chances = 1 / (1 + np.exp(-(0.3 + skill * (2 * is_right - 1) + 1.2 * difficulty + rng.normal(size=answers))))
        for i, chance in enumerate(chances.round(3).tolist()):
            reference = ("pass" if is_right[i] else "fail") if is_reviewed[i] else None
            verdict = "unsure" if abs(chance - 0.5) < 0.1 else "pass" if chance > 0.5 else "fail"
            graded = {"verdict": verdict, "probs": {"pass": chance, "fail": round(1 - chance, 3)}}
            record = {"item": i + 1, "prompt": prompt, "data": {"expected": reference}, "judge": graded}
            lines.append(json.dumps(record, separators=(",", ":")) + "\n")
    (HERE / "data/judge.jsonl").write_text("".join(lines))


def production():
    """All drawn at random: two models score loans for 12 weeks, and most labels follow in another file.

    Both models are weak in the north, and the champion's best feature slowly loses its worth.
    """
    rng, rows = np.random.default_rng(0), 9_000
    day = np.sort(rng.integers(-21, 84, rows))
    region, x = rng.choice(["east", "north", "south", "west"], rows), rng.normal(size=(rows, 3))
    worth = np.column_stack([1.6 - 0.006 * day.clip(0), np.full(rows, 1.0), np.full(rows, 0.6)])
    default = rng.logistic(size=rows) < (worth * x).sum(axis=1) * np.where(region == "north", 0.6, 1) - 2.2
    loans = {
        "loan": np.arange(rows) + 100_001,
        "day": [date(2026, 1, 5) + timedelta(int(d)) for d in day],
        "split": np.where(day < 0, "validation", "live"),
        "region": region,
        "sex": rng.choice(["f", "m"], rows),
        "age": rng.integers(19, 76, rows),
    }
    for name, count in {"champion": 2, "challenger": 3}.items():
        model = LogisticRegression().fit(x[day < 0, :count], default[day < 0])
        loans[name] = model.predict_proba(x[:, :count])[:, 1].round(4)
    save(pl.DataFrame(loans), "data/loans.csv")
    outcomes = pl.DataFrame({"loan": loans["loan"], "default": default.astype(int)})
    save(outcomes.filter(rng.random(rows) < np.where(day < 70, 0.99, 0.7)), "data/loan_outcomes.csv")


if __name__ == "__main__":
    for make in (breast_cancer, wine, diabetes, digit_views, benchmark, payments, diagnostic_study, validation_study):
        make()
    runs()
    reader_study()
    prognosis()
    judge()
    production()
