import copy
import html
import json
import re
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel

import gbs_runner
from gbs_runner.features.table import Block
from gbs_runner.learning.records import Score
from gbs_runner.pipeline.result import Result
from gbs_runner.report import page
from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots import curves, features, fragments, scores, similarity
from tests.browser import SELF_CONTAINED, in_chromium

HOSTILE = ("<script>alert(1)</script>", "=1+1", r"$\frac{$", "_分子\x1b")


def score(mean, p_value=None, metric="accuracy"):
    own = {"mean": mean, "std": 0.01, "interval": [mean - 0.05, mean + 0.05]}
    return {**own, "metrics": {metric: own}} | ({} if p_value is None else {"p_value": p_value})


def page_data(classes=("a", "b"), graphs=40, bins=8, task="classification", name="toy", **changes):
    """A synthetic run, with the keys that a real one has."""
    rng, metric = np.random.default_rng(0), {"classification": "accuracy", "regression": "rmse"}.get(task)
    targets = {"classification": np.arange(graphs) % len(classes), "regression": rng.normal(size=graphs)}.get(task)
    values = rng.dirichlet(np.ones(bins), graphs)
    columns = np.array(["()", *(f"({index},1)" for index in range(1, bins - 1)), "overflow"])
    spread = {"min": 3, "median": 5.0, "max": 9}
    result = {
        **{"name": name, "graphs": graphs, "device": "gaussian", "source": "simulator", "fallback": None},
        **{"shots": 100 * graphs, "new_shots": 0, "vacuum": 0.25, "overflow": 0.125, "task": task, "metric": metric},
        "dataset": {
            "name": name,
            "graphs": graphs,
            "labels": [],
            "label": name,
            "classes": dict.fromkeys(classes[:20], 20),
            "label_range": None,
        }
        | {"nodes": spread, "edges": spread, "duplicates": 0, "excluded": [], "notes": []},
        "embedding": {"scale": 0.2, "scale_range": [0.2, 0.2], "displacement": 0.0, "capped": []},
        "sampling": {"shots_per_graph": 100, "loss": 0.0, "detector": "pnr", "photons": None}
        | {"retries": {}, "certificates": []},
        "features": {
            "kind": "orbits",
            "exact": False,
            "max_photons": 6,
            "conditional": False,
            "columns": {"orbits": bins},
        },
        **{"scores": {}, "sweep": None, "notes": [], "config": {"dataset": {"source": name}}, "seed": 0},
        **{"versions": {"gbs-runner": "1"}, "created": "2000-01-01T00:00:00+00:00", "command": "gbs-runner run c.yaml"},
    }
    if metric:
        scores = {"gbs": score(0.85, None, metric), "majority": score(0.6, 1e-5, metric)}
        result["scores"] = scores | {"size": score(0.83, 0.4, metric)}
        result["evaluation"] = {"folds": 10, "repeats": 2, "inner_folds": 5, "learner": "svm", "kernel": "rbf"}
        result["evaluation"] |= {"balanced": False, "parameter": "C", "chosen": {"1.0": 20}}
        result["evaluation"] |= {"seed": 0, "split": "random", "fitted_on": "Fitted on all."}
        counts = (np.eye(len(classes)) * 15 + 1).tolist()
        result["confusion"] = {"classes": list(classes), "counts": counts} if task == "classification" else None
    for key, value in changes.items():
        merge = isinstance(result.get(key), dict)
        result[key] = result[key] | value if merge else copy.deepcopy(value)
    shown = np.arange(min(graphs, 1_000))
    held_out = None if targets is None else targets + (task == "regression") * rng.normal(0, 0.3, graphs)
    names = [f"{name} {index}" for index in range(graphs)]
    histogram = Block("orbits", values, columns)
    gram, named = values[shown] @ values[shown].T, list(classes) if task == "classification" else None
    return PageData(Result(**result), names, histogram, shown, gram, name, named, targets, held_out)


def sweep(*values, metric="accuracy"):
    points = [
        {"values": own, "score": metric and score(0.7 + index / 50, None, metric), "vacuum": 0.3, "overflow": 0.1}
        for index, own in enumerate(values)
    ]
    return {"keys": list(values[0]), "points": [own | {"chosen": 1} for own in points], "model_point": values[0]}


def everything():
    """Every section at once, with hostile text wherever a user's text can stand."""
    name = HOSTILE[0]
    rows = [{"name": "(1,1)", "mean": 0.1, "error": None}, {"name": "overflow", "mean": -0.01, "error": 0.02}]
    learner = score(0.8, 0.3) | {"curve": {"graphs": [4, 8], "mean": [None, 0.8]}}
    learner["costs"] = {"train_seconds": 0.002, "test_seconds": None, "train_queries": 1234.6, "separated": 0.5}
    ring = [[index, (index + 1) % 4, HOSTILE[index] * (index % 2)] for index in range(4)]
    fragment = {
        "text": name,
        "smarts": None,
        "nodes": list(HOSTILE),
        "edges": ring,
        "graphs": 9,
        "correlation": 0.5,
        "towards": name,
    }
    excluded = [{"name": f"{name}{i}", "place": f"line {i}", "reason": HOSTILE[i % 2], "detail": ""} for i in range(30)]
    return page_data(
        HOSTILE,
        name=name,
        fallback=name,
        notes=[f"FALLBACK: {name}", "x" * 300],
        dataset={"excluded": excluded, "notes": [name]},
        embedding={"capped": [name]},
        sampling={"retries": {"submit": 7}, "certificates": [{"target": name}], "loss": None},
        scores={"wl": {"mean": None, "std": None, "interval": None, "metrics": {}, "status": "out of time"}},
        trust={"ece": 0.02, "reliability": [{"predicted": 0.2, "observed": 0.3, "graphs": 9}]},
        importance={"by_feature": rows, "by_photons": rows},
        sweep=sweep({"dataset.label": HOSTILE[2]}, {"dataset.label": None}),
        learners={"svm": learner, "quantum_perceptron": learner},
        fragments=[fragment, fragment | {"nodes": ["C"], "edges": [], "smarts": "C"}],
    )


def written(data, folder):
    """The page's text, as a reader sees it. Any warning fails the test."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        page.write_page(data, folder)
    return visible(folder)


def visible(folder):
    source = (folder / "report.html").read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", source, flags=re.S)).split())


def plot_texts(folder, name):
    tree = ElementTree.parse(folder / "plots" / f"{name}.svg")
    return [text.text.strip() for text in tree.iterfind(".//{*}text") if text.text]


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    written(everything(), folder)
    return folder


def test_the_answer_comes_first_and_a_fallback_before_it(full):
    text = visible(full)
    order = ["FALLBACK", "85.0% accuracy 95% interval 80.0% to 90.0%", "beats", "Vacuum 25.0%", "Overflow 12.5%"]
    places = [text.index(part) for part in [*order, "Scores", "Excluded graphs", "gbs-runner run c.yaml"]]
    assert places == sorted(places)
    assert "beats the majority class baseline (60.0%, p < 0.001)" in text
    assert "cannot be told apart from the graph size baseline (83.0%, p = 0.40)" in text
    assert "could not be tested against the Weisfeiler-Lehman baseline (out of time)" in text
    assert "submit: 7" in text and "classical simulations" in text
    assert "quantum perceptron 80.0% 75.0% to 85.0% 0.30 2 ms* -* 1,235" in text and "in 50.0% of the folds" in text
    assert not re.search(r"\b(None|nan)\b", text)


@pytest.mark.parametrize(
    ("metric", "baseline", "p_value", "expected"),
    [
        ("accuracy", 0.5, 0.01, "better"),
        ("accuracy", 0.5, 0.051, "no clear difference"),
        ("accuracy", 0.9, 0.01, "worse"),
        ("accuracy", 0.5, None, "not tested"),
        ("rmse", 0.5, 0.01, "worse"),
        ("rmse", 0.9, 0.01, "better"),
    ],
)
def test_only_the_paired_test_decides(metric, baseline, p_value, expected):
    result = page_data(metric=metric, scores={"gbs": score(0.8)}).result
    assert page.standing(result, Score(**score(baseline, p_value))) == expected


def test_users_text_stays_text(full):
    assert "<script" not in (full / "report.html").read_text(encoding="utf-8")
    assert all(f"{HOSTILE[0]}{index} · line {index}" in visible(full) for index in range(30))
    for name in ("confusion", "histogram", "map", "gram"):
        assert {"=1+1", HOSTILE[2], "_分子"} <= set(plot_texts(full, name))
    assert not any(b"<script" in path.read_bytes() for path in full.glob("plots/*.svg"))


def test_a_rerun_removes_only_its_own_stale_plots(full, tmp_path):
    assert len(list(full.glob("plots/*.png"))) == len(list(full.glob("plots/*.svg"))) == len(page.PLOTS) - 2
    shutil.copytree(full, tmp_path, dirs_exist_ok=True)
    (tmp_path / "plots" / "mine.png").touch()
    data = page_data(task="unlabelled", graphs=1, vacuum=None, overflow=None, features={"exact": True})
    text = written(replace(data, histogram=None), tmp_path)
    assert [path.name for path in (tmp_path / "plots").iterdir()] == ["mine.png"]
    assert "nothing to score" in text and "exact probabilities" in text and "Shots per graph" not in text


def test_output_does_not_depend_on_the_callers_matplotlib_settings(tmp_path):
    data = page_data(task="regression")
    assert "is worse than the training mean baseline" in written(data, tmp_path / "a")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = dict(dict.items(matplotlib.rcParams))
        written(data, tmp_path / "b")
        assert dict(dict.items(matplotlib.rcParams)) == before
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / own).rglob("*.*")} for own in "ab")
    assert "predicted.png" in first and first == second


@pytest.mark.parametrize(
    "size", [{"classes": [f"{'long name ' * 9}{i}" for i in range(100)], "graphs": 100_000}, {"bins": 28_000}]
)
def test_a_large_run_gives_a_small_page(size, tmp_path):
    written(page_data(**size), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 600_000
    assert all(len(plot_texts(tmp_path, name)) < 45 for name in ("confusion", "histogram", "map", "gram"))


def test_graphs_that_are_all_dark_and_alike(tmp_path):
    data = page_data(task="unlabelled", graphs=5, sweep=sweep({"device.loss": 0}, {"device.loss": 1}, metric=None))
    data.histogram.values[:] = np.eye(8)[0]
    assert "100.0% of the shots" in written(replace(data, gram=np.ones((5, 5))), tmp_path)
    assert {"vacuum", "overflow"} <= set(plot_texts(tmp_path, "sweep"))


def test_the_map_agrees_with_scikit_learn():
    gram = rbf_kernel(np.random.default_rng(1).normal(size=(150, 5)) * [3, 2, 1, 1, 1], gamma=0.05)
    expected = KernelPCA(2, kernel="precomputed").fit_transform(gram)
    np.testing.assert_allclose(abs(similarity.principal_components(gram)[0]), abs(expected), atol=1e-4)


def test_plots_hold_the_runs_numbers():
    data = page_data(confusion={"counts": [[3, 1], [0, 8]]})
    assert scores.confusion(data).axes.images[0].get_array().tolist() == [[0.75, 0.25], [0, 1]]
    for label, line in enumerate(features.histogram(data).axes.lines):
        np.testing.assert_allclose(line.get_xdata(), data.histogram.values[data.targets == label].mean(axis=0))
    same_class = np.equal.outer(data.targets, data.targets).astype(float)
    pixels = similarity.gram(replace(data, gram=same_class)).axes.images[0].get_array()
    np.testing.assert_array_equal(pixels, np.kron(np.eye(2), np.ones((20, 20))))


def test_a_sweep_runs_along_the_shots_with_a_curve_for_each_other_setting():
    values = [{"device.loss": loss, "sampling.shots": shots} for loss in (0, 0.2, 0.5) for shots in (100, 10, 1)]
    axes = curves.sweep(page_data(sweep=sweep(*values))).axes
    assert axes.get_xscale() == "log"
    np.testing.assert_allclose(axes.lines[1].get_xydata(), [[1, 0.8], [10, 0.78], [100, 0.76]])
    assert [line.get_ydata()[0] for line in axes.lines[3:]] == [0.83, 0.6]
    two_shot_counts = sweep(*(own for own in values if own["sampling.shots"] > 1))
    assert "loss" in curves.sweep(page_data(sweep=two_shot_counts)).axes.get_xlabel()
    on_other_folds = sweep(*values) | {"model_point": None}
    assert len(curves.sweep(page_data(sweep=on_other_folds)).axes.lines) == 3


@pytest.mark.parametrize("edges", [[(0, leaf) for leaf in range(1, 7)], [(i, (i + 1) % 7) for i in range(7)], []])
def test_no_two_nodes_of_a_fragment_overlap(edges):
    places = fragments.layout(7, [[*edge, ""] for edge in edges])
    assert np.linalg.norm(places[:, None] - places, axis=2)[np.triu_indices(7, 1)].min() > 0.4


def test_a_real_run_is_reported_as_it_is_saved(tmp_path):
    config = {"dataset": {"source": "MUTAG", "nodes": [10, 14]}, "evaluation": {"folds": 3, "repeats": 1}}
    gbs_runner.run(config | {"sweep": {"sampling.shots": [20, 200]}}, jobs_dir=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    result, text = json.loads((folder / "result.json").read_text()), visible(folder)
    low, high = result["scores"]["gbs"]["interval"]
    assert f"95% interval {low:.1%} to {high:.1%}" in text
    assert all(f"{graph['name']} · " in text for graph in result["dataset"]["excluded"])
    assert {"sweep", "confusion", "importance"} <= {path.stem for path in folder.glob("plots/*.png")}
    assert not re.search(r"\b(None|nan)\b", text)


def test_the_report_imports_neither_pyplot_nor_scikit_learn():
    code = "import sys, gbs_runner.report.page; assert not {'sklearn', 'matplotlib.pyplot'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_chromium_shows_the_page_at_desktop_and_phone_width(full, tmp_path):
    expected = {"title": HOSTILE[0], "drawn": len(list(full.glob("plots/*.svg"))), **SELF_CONTAINED}
    assert in_chromium(full / "report.html", tmp_path) == [expected] * 2
