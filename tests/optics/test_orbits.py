from itertools import product

from gbs_runner.optics.orbits import orbits


def test_orbits_are_ordered_by_total_then_lexicographically():
    assert orbits(3) == ((), (1,), (1, 1), (2,), (1, 1, 1), (2, 1), (3,))
    assert list(orbits(10)) == sorted(set(orbits(10)), key=lambda orbit: (sum(orbit), orbit))
    assert [len(orbits(photons)) for photons in (0, 6, 8)] == [1, 30, 67]


def test_every_pattern_has_a_listed_orbit():
    patterns = [pattern for pattern in product(range(6), repeat=5) if sum(pattern) <= 5]
    assert {tuple(sorted(filter(None, pattern), reverse=True)) for pattern in patterns} == set(orbits(5))
