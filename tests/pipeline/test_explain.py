import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

import gbs_runner as gbs
from tests.browser import SELF_CONTAINED, in_chromium
from tests.experiments import QUICK_FOLDS, write_experiment

CONFIG = {"features": {"kind": "labelled"}, "evaluation": QUICK_FOLDS}
NITRO, DECOYS = "[N+](=O)[O-]", ("N", "C(=O)O", "Cl")
PROBE = "OCCC(C)c1ccc(cc1)CC[N+](=O)[O-]"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Runs on molecules of which those with a nitro group are active, as classes and as a number."""
    bodies = [
        "".join(parts) for parts in itertools.product(("C", "OC", "CC(C)"), ("c1ccc(cc1)", "C", "CCC"), ("", "CC"))
    ]
    smiles = [body + end for index, body in enumerate(bodies) for end in (NITRO, DECOYS[index % 3])]
    active, jobs = np.array([NITRO in own for own in smiles]), tmp_path_factory.mktemp("jobs")
    labels = {"classes": np.where(active, "active", "inactive"), "number": 3 * active + np.arange(36) % 5 / 100}
    return {name: gbs.run(CONFIG, jobs, graphs=smiles, labels=own, report=False)["run"] for name, own in labels.items()}


@pytest.mark.parametrize("task", ["classes", "number"])
def test_the_shares_add_up_and_find_the_planted_group(planted, task):
    found = gbs.explain(planted[task], PROBE)
    shares, (row,) = (
        np.array([node["share"] for node in found["nodes"]]),
        gbs.predict(planted[task], [PROBE])["predictions"],
    )
    assert found["base"] + shares.sum() == pytest.approx(row.get("score_active", row["prediction"]), abs=1e-5)

    molecule = Chem.MolFromSmiles(PROBE)
    group = set(molecule.GetSubstructMatch(Chem.MolFromSmarts(NITRO)))
    assert set(np.argsort(-shares)[:3].tolist()) == group
    for fragment in found["fragments_for"] + found["fragments_against"]:
        assert molecule.HasSubstructMatch(Chem.MolFromSmarts(fragment["smarts"])) and "#" not in fragment["smarts"][:2]
    assert group & set(molecule.GetSubstructMatch(Chem.MolFromSmarts(found["fragments_for"][0]["smarts"])))
    nearest = found["nearest"][0]
    assert "[N+]" in nearest["smiles"] and nearest["similarity"] == pytest.approx(row["similarity"])
    assert nearest["label"] == "active" if task == "classes" else nearest["label"] >= 3


def test_the_other_class_gets_the_opposite_shares(planted):
    ours, theirs = (gbs.explain(planted["classes"], PROBE, towards=own) for own in ("active", "inactive"))
    assert [node["share"] for node in ours["nodes"]] == pytest.approx([-node["share"] for node in theirs["nodes"]])


def test_chromium_shows_a_molecules_page(cli, planted, tmp_path):
    Path("new.csv").write_text(f"name,smiles\nfirst,CCO\n<script>x</script>,{PROBE}\n")
    text = cli("explain", planted["classes"], "new.csv", "--graph=2")
    assert "= active, probability" in text and "fragments for" in text and "Drawn in explanation.html" in text
    expected = {"title": "<script>x</script>", "drawn": 6 + 16, **SELF_CONTAINED}
    assert in_chromium("explanation.html", tmp_path) == [expected] * 2


def test_a_network_is_explained_by_its_nodes_names(cli, tmp_path):
    trees = [nx.random_labeled_tree(9, seed=seed) for seed in range(24)]
    for tree in trees[::2]:
        tree.add_edges_from(itertools.combinations(range(4), 2))
    cli(
        "run",
        write_experiment(tmp_path, trees, np.array(["clique", "tree"] * 12), sampling={}, **CONFIG),
        "--no-report",
    )
    Path("new.edges").write_text("a b\na c\na d\nb c\nb d\nc d\nd e\ne f\nf g\ng h\nh i\n")
    found = cli("explain", "small", "new.edges", "--json", "-o", "why.html")
    assert found["towards"] == "clique" and Path("why.html").read_text().count("data:image/svg") == 6
    assert {node["node"] for node in sorted(found["nodes"], key=lambda node: -node["share"])[:4]} == set("abcd")


def test_orbits_say_why_they_cannot_be_explained(cli, tmp_path):
    cli("run", write_experiment(tmp_path), "--no-report")
    assert "kind: labelled" in cli("explain", "small", "small.npz", "--graph=1", code=2)
