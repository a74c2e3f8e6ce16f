"""Hashes of labels, in NumPy alone so that a first look at a dataset waits for no compiler.

Saved models name their labelled features by these hashes, so a change here needs a new model format.
"""

import numpy as np

MAX_ROUNDS = 64  # of colour refinement: a long path would otherwise need a round for every second node


def scramble(bits: np.ndarray) -> np.ndarray:
    """One step of SplitMix64 on an array of uint64, with the values of `optics.streams.scramble`."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def label_hashes(labels: list[np.ndarray | None], starts: np.ndarray) -> np.ndarray:
    """A number for each label, and 0 where a graph has none."""
    hashes = np.zeros(starts[-1], np.uint64)
    given = [np.asarray(own, np.str_) for own in labels if own is not None]
    if given:
        text = np.concatenate(given)
        found = np.zeros(len(text), np.uint64)
        for characters in text.view(np.uint32).reshape(len(text), text.itemsize // 4).T:
            found = np.where(characters, scramble(found + characters), found)  # zeros are padding
        hashes[np.repeat([own is not None for own in labels], np.diff(starts))] = found
    return hashes
