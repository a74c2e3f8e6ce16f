"""Exact sampling of a real state with a few negative walks, by rejection from the walks of |B| and |γ|.

A proposed pattern is kept with probability (lhaf(B, γ) / lhaf(|B|, |γ|))². That ratio is a product over the clusters of
occupied modes, and it is 1 for a cluster whose signs can be flipped away.

That probability r is also the mean sign of the proposal's walks, given its pattern. So negative proposals are rejected
unseen, and the others kept with probability 2r / (1 + r). This spares half of the bright ones, which cost the most.
"""

import numpy as np
from numba import njit

from gbs_runner.optics.cluster_polynomial import Cluster, by_elimination, by_full_table, gather, new_cluster, plan
from gbs_runner.optics.limits import MAX_COUNT, MAX_ENTRIES, MAX_WORK, past_work_limit
from gbs_runner.optics.narrow_clusters import Weights, judge_narrow, new_tree, new_weights
from gbs_runner.optics.rejection import first_accepted
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState
from gbs_runner.optics.streams import new_generator, start_shot, substream, uniform
from gbs_runner.optics.walk_sampler import WalkSampler

_AT_ONCE = 2**16
_SPARE = 2 * MAX_COUNT


class SignedSampler:
    """Draws a state's photon counts before loss. `envelope` and `acceptance` are as `signs.envelope` gives them."""

    def __init__(self, state: GaussianState, envelope: GaussianState, acceptance: float) -> None:
        self.modes, self._acceptance = state.modes, acceptance
        self._walks = WalkSampler(envelope)
        self._weights = new_weights(state)
        self._is_negative = np.zeros((state.modes + 1, state.modes + 1), bool)
        self._is_negative[:-1, :-1] = state.matrix < 0
        self._is_negative[-1, :-1] = self._is_negative[:-1, -1] = self._weights.loops < 0

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        tree, key = new_tree(self._weights), substream(stream, 1)

        def propose(attempts: np.ndarray) -> tuple[Shots, np.ndarray]:
            # A shot is kept if its chance, divided by the squared ratio of each cluster, stays below 1.
            shots, is_odd = self._walks.draw_with_signs(stream, attempts, self._is_negative)
            chances, wide = np.empty(len(shots)), np.empty(len(shots), np.int64)
            _fill_chances(key, attempts, is_odd, chances)
            arrays = shots.starts, shots.clicked, shots.counts
            if listed := judge_narrow(*arrays, self._weights, tree, chances, wide):
                self._judge(arrays, wide[:listed], chances)
            return shots, chances < 1

        return first_accepted(propose, indices, self._acceptance, _AT_ONCE)

    def _judge(self, arrays: tuple[np.ndarray, ...], wide: np.ndarray, chances: np.ndarray) -> None:
        cluster, entries = new_cluster(self.modes, len(self._weights.neighbours), MAX_COUNT, float), 2048
        while len(wide):
            if entries > MAX_ENTRIES:
                raise past_work_limit()
            table, pattern = np.empty(min(2 * entries, MAX_ENTRIES) + _SPARE), np.zeros(self.modes, np.int64)
            done, entries = _judge_wide(*arrays, self._weights, wide, pattern, cluster, table, chances)
            wide = wide[done:]


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _fill_chances(stream: np.uint64, indices: np.ndarray, is_odd: np.ndarray, chances: np.ndarray) -> None:
    """For a uniform u, u / (2 - u) is below r with probability 2r / (1 + r)."""
    generator = new_generator()
    for shot in range(len(indices)):
        start_shot(generator, stream, indices[shot])
        number = uniform(generator)
        chances[shot] = 1.0 if is_odd[shot] else number / (2 - number)


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _judge_wide(
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
    weights: Weights,
    shots: np.ndarray,
    pattern: np.ndarray,
    cluster: Cluster,
    table: np.ndarray,
    chances: np.ndarray,
) -> tuple[int, int]:
    """Judge `shots` by elimination. Returns how many are done, and the table that the next one needs, if any."""
    first, neighbours, couplings, loops, diagonal = weights[:5]
    for done in range(len(shots)):
        shot = shots[done]
        chance = chances[shot]
        for entry in range(starts[shot], starts[shot + 1]):
            if counts[entry] > MAX_COUNT:
                return done, MAX_ENTRIES + 1
            pattern[clicked[entry]] = counts[entry]
        for entry in range(starts[shot], starts[shot + 1]):
            mode = np.int64(clicked[entry])
            if pattern[mode]:
                members = gather(mode, pattern[mode], pattern, first, neighbours, couplings, cluster)
                for member in range(1, members):
                    photons = cluster.photons[member]
                    cluster.loop[member] = loops[cluster.mode[member]] * np.sqrt(photons)
                    cluster.diagonal[member] = diagonal[cluster.mode[member]] * photons
                    pattern[cluster.mode[member]] = 0
                if members > 1 or diagonal[mode] < 0:
                    eliminate, work, entries = plan(cluster, members)
                    if work > MAX_WORK or entries + _SPARE > len(table):
                        return done, MAX_ENTRIES + 1 if work > MAX_WORK else int(min(entries, MAX_ENTRIES + 1))
                    room = int(entries / 3 + 0.5) if eliminate else 0
                    signed = _log_hafnian(cluster, members, loops[mode], diagonal[mode], table, room)
                    for member in range(1, members):
                        cluster.loop[member] = abs(cluster.loop[member])
                        cluster.diagonal[member] = abs(cluster.diagonal[member])
                    for slot in range(cluster.first[members]):
                        cluster.coupling[slot] = abs(cluster.coupling[slot])
                    unsigned = _log_hafnian(cluster, members, abs(loops[mode]), abs(diagonal[mode]), table, room)
                    chance *= np.exp(2 * (unsigned - signed))
        chances[shot] = chance
    return len(shots), 0


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _log_hafnian(cluster: Cluster, members: int, loop: float, diagonal: float, table: np.ndarray, room: int) -> float:
    """ln |lhaf| of the cluster, up to a term that its counts decide. `loop` and `diagonal` are those of member 0."""
    start, scale, photons = 0, 0.0, cluster.photons[0]
    if room:
        start = by_elimination(cluster, members, table, room)
        for step in range(members - 1):
            scale -= np.log(cluster.rescale[step])
    elif members > 1:
        start = by_full_table(cluster, members, table)
    else:
        for power in range(photons + 1):
            table[power] = power == 0
    total, term, before = table[start + photons], 1.0, 0.0
    for count in range(1, photons + 1):
        term, before = (loop * np.sqrt(photons) * term + diagonal * photons * before) / count, term
        total += term * table[start + photons - count]
    return scale + np.log(abs(total))
