"""Telling two graphs apart."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gbs_runner as gbs
from benchmarks.cases.diagnosis import rook_and_shrikhande
from gbs_runner.errors import InputError


def matchings(matrix, nodes):
    """The hafnian, by its definition."""
    if not nodes:
        return 1
    first, *rest = nodes
    pairs = ((matrix[first, other], rest[:at] + rest[at + 1 :]) for at, other in enumerate(rest))
    return sum(weight * matchings(matrix, left) for weight, left in pairs if weight)


def orbit_weight(graph, orbit):
    """Σ Haf² / n! over the orbit's patterns."""
    matrix, total = nx.to_numpy_array(graph, dtype=int), 0
    for counts in set(itertools.permutations(orbit)):
        for modes in itertools.combinations(range(len(graph)), len(orbit)):
            total += matchings(matrix, np.repeat(modes, counts).tolist()) ** 2
    return total / math.prod(map(math.factorial, orbit))


def test_the_rooks_graph_and_the_shrikhande_graph_differ_at_8_photons():
    rook, shrikhande = rook_and_shrikhande()
    assert sorted(nx.adjacency_spectrum(rook).real) == pytest.approx(sorted(nx.adjacency_spectrum(shrikhande).real))
    assert gbs.distinguish(rook, shrikhande, max_photons=7)["photons"] is None
    found = gbs.distinguish(rook, shrikhande)
    assert found["photons"] == sum(found["orbit"]) == 8
    assert (2, 2, 2, 2) in found["orbits"]
    assert orbit_weight(rook, (2, 2, 2, 2)) != orbit_weight(shrikhande, (2, 2, 2, 2))
    assert gbs.distinguish(rook, shrikhande, loss=0.5)["shots"] > 10 * found["shots"]


def test_the_orbits_that_differ_are_those_whose_hafnians_do():
    pair = nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    found = gbs.distinguish(*pair, scale=0.3)
    orbits = [(1, 1), (2,), (1, 1, 1, 1), (2, 1, 1), (2, 2), (3, 1)]
    orbits += [(1,) * 6, (2, 1, 1, 1, 1), (2, 2, 1, 1), (2, 2, 2), (3, 1, 1, 1), (3, 2, 1), (3, 3)]
    differing = {orbit for orbit in orbits if orbit_weight(pair[0], orbit) != orbit_weight(pair[1], orbit)}
    assert (found["photons"], set(found["orbits"])) == (6, differing)
    for graph, probability in zip(pair, found["probabilities"], strict=True):
        vacuum = np.sqrt(np.prod(1 - (0.3 * nx.adjacency_spectrum(graph).real) ** 2))
        assert probability == pytest.approx(vacuum * 0.3**6 * orbit_weight(graph, found["orbit"]))


def test_the_stated_shots_tell_which_graph_a_lossy_device_holds():
    pair = nx.path_graph(4), nx.star_graph(3)
    found = gbs.distinguish(*pair, loss=0.4)
    shots, chances, wrong = found["shots_by_orbit"], np.array(found["probabilities"]), 0
    pattern = sorted([*found["orbit"], 0, 0, 0][:4])
    for held, graph in enumerate(pair):
        counts = gbs.sample(graph, 200 * shots, scale=found["scale"], loss=0.4, seed=held)
        hits = (np.sort(counts) == pattern).all(axis=1).reshape(200, shots).sum(axis=1)
        likelihoods = np.outer(hits, np.log(chances)) + np.outer(shots - hits, np.log1p(-chances))
        wrong += (likelihoods.argmax(axis=1) != held).sum()
    assert 0 < wrong <= 0.05 * 400 and found["shots"] <= shots


@settings(max_examples=10)
@given(st.integers(2, 12), st.integers(0, 2**31), st.sampled_from([0, 0.3]))
def test_a_renumbered_copy_is_never_told_apart_and_agreement_is_called_no_proof(nodes, seed, displacement):
    generator = np.random.default_rng(seed)
    upper = np.triu(generator.normal(size=(nodes, nodes)) * (generator.random((nodes, nodes)) < 0.6), 1)
    matrix, order = upper + upper.T, generator.permutation(nodes)
    found = gbs.distinguish(matrix, matrix[np.ix_(order, order)], max_photons=6, displacement=displacement)
    assert found["photons"] is None and "no proof" in found["conclusion"]


def test_one_moved_edge_shows_in_a_large_graph():
    moved = nx.cycle_graph(300)
    moved.remove_edge(0, 1)
    moved.add_edge(0, 150)
    assert gbs.distinguish(nx.cycle_graph(300), moved)["photons"] == 4


def test_what_the_light_cannot_see_is_noted():
    lonely = nx.disjoint_union(nx.path_graph(3), nx.empty_graph(1))
    assert "3 and 4 nodes" in gbs.distinguish(nx.path_graph(3), lonely)["notes"][0]
    assert gbs.distinguish(nx.path_graph(3), lonely, displacement=0.3)["photons"] == 1
    assert gbs.distinguish(nx.empty_graph(3), nx.path_graph(3))["photons"] == 2
    assert "Labels" in gbs.distinguish("CCO", "CCC")["notes"][0]


@pytest.mark.parametrize(
    ("question", "message"),
    [({"scale": 0.9}, "scale"), ({"loss": 2}, "loss"), ({"scale": 0.1, "mean_photons": 2}, "only one")],
)
def test_a_wrong_question_is_refused(question, message):
    with pytest.raises(InputError, match=message):
        gbs.distinguish(nx.path_graph(4), nx.star_graph(3), **question)


def test_the_command_reads_files_and_picks_graphs_of_a_dataset(cli, tmp_path):
    (tmp_path / "path.csv").write_text("a,b\nb,c\nc,d\n")
    nx.write_gml(nx.star_graph(3), tmp_path / "star.gml")
    printed = cli("distinguish", "path.csv", "star.gml", "--loss", "0.3")
    assert "differ at 4 photons" in printed and "Shots: " in printed
    assert "no proof" in cli("distinguish", "path.csv", "path.csv")
    assert cli("distinguish", "MUTAG:1", "MUTAG:2", "--json")["photons"] == 2
    assert "MUTAG:1" in cli("distinguish", "MUTAG", "path.csv", code=2)
