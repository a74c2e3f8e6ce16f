"""Random numbers for the samplers.

Every shot has a SplitMix64 stream of its own, keyed by the task's stream and the shot's index. So a shot is the same
however the work is cut into batches, ordered or repeated. A generator points to one uint64.
"""

import math
from functools import lru_cache

import numpy as np
from numba import njit, types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic, register_jitable

_STEP = np.uint64(0x9E3779B97F4A7C15)
_ALIAS_BITS = 50  # which leaves room for tables of 16,384 slots


@register_jitable
def mix(bits: np.uint64) -> np.uint64:
    """Scramble 64 bits, one to one."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@njit(cache=True, nogil=True)
def scramble(bits: np.uint64) -> np.uint64:
    """As `mix`, but 0 does not stay 0. A sum of these is a hash of a multiset."""
    return mix(bits + _STEP)


@lru_cache(maxsize=64)
def substream(stream: int, purpose: int) -> np.uint64:
    """An independent key for each use of randomness within a shot."""
    return np.random.SeedSequence([int(stream), purpose]).generate_state(1, np.uint64)[0]


@intrinsic
def new_generator(typing):  # type: ignore[no-untyped-def]  # numba calls it while it compiles
    """A generator on the stack. Unlike an array it can overlap no buffer, so it stays in a register."""
    word = types.uint64
    return types.CPointer(word)(), lambda context, builder, *_: alloca_once(builder, context.get_value_type(word))


@register_jitable
def start_shot(generator: np.ndarray, stream: np.uint64, shot: int) -> None:
    generator[0] = mix(stream + np.uint64(shot) * _STEP)


@register_jitable
def _bits(generator: np.ndarray) -> np.uint64:
    generator[0] += _STEP
    return mix(generator[0])


@register_jitable
def uniform(generator: np.ndarray) -> float:
    """A number in [0, 1), with 53 random bits."""
    return np.int64(_bits(generator) >> np.uint64(11)) * 2.0**-53


def _ziggurat_widths() -> np.ndarray:
    """The widths of Marsaglia and Tsang's 256 layers of equal area under exp(-x²/2), from the base up."""
    edge = 3.6541528853610088
    area = edge * math.exp(-(edge**2) / 2) + math.sqrt(math.pi / 2) * math.erfc(edge / math.sqrt(2))
    widths = [area / math.exp(-(edge**2) / 2), edge]
    while len(widths) < 256:
        widths.append(math.sqrt(-2 * math.log(area / widths[-1] + math.exp(-(widths[-1] ** 2) / 2))))
    return np.array([*widths, 0.0])


_WIDTHS = _ziggurat_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@njit(cache=True, nogil=True)
def fill_normal(out: np.ndarray, stream: np.uint64, indices: np.ndarray) -> None:
    """Fill each row with the standard normal numbers of one shot."""
    generator = new_generator()
    for shot in range(out.shape[0]):
        start_shot(generator, stream, indices[shot])
        for column in range(out.shape[1]):
            while True:
                bits = _bits(generator)
                layer = bits & np.uint64(255)
                value = (np.int64(bits) >> 11) * 2.0**-52 * _WIDTHS[layer]
                if abs(value) < _WIDTHS[layer + np.uint64(1)]:
                    break
                if layer == 0:
                    value = math.copysign(_normal_tail(generator), value)
                    break
                low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
                if low + uniform(generator) * (high - low) < math.exp(-value * value / 2):
                    break
            out[shot, column] = value


@register_jitable
def _normal_tail(generator: np.ndarray) -> float:
    while True:
        excess = -math.log1p(-uniform(generator)) / _WIDTHS[1]
        if -2 * math.log1p(-uniform(generator)) > excess * excess:
            return _WIDTHS[1] + excess


def alias_tables(weights: np.ndarray, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Walker's alias table of each run of `weights` between two `bounds`, which draws from the uint32 `values`.

    A slot has two words: a threshold, and above each other the two values to choose from.
    """
    keep, other = weights.astype(float), np.arange(len(weights))
    _pair_slots(keep, other, bounds.astype(np.int64), np.empty_like(other))
    table = np.empty((len(weights), 2), np.uint64)
    table[:, 0] = keep * 2.0**_ALIAS_BITS
    table[:, 1] = values[other].astype(np.uint64) << 32 | values
    return table.ravel()


# Allocating an array in a kernel takes longer to compile than all its loops do, so the callers pass scratch space.
@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _pair_slots(keep: np.ndarray, other: np.ndarray, bounds: np.ndarray, slots: np.ndarray) -> None:
    """Turn weights into the chances to keep each slot, and give each underfull slot an overfull one."""
    for run in range(len(bounds) - 1):
        low, high, total = bounds[run], bounds[run + 1], 0.0
        for k in range(low, high):
            total += keep[k]
        under, over = low, high  # `slots` lists the underfull from the left, and the overfull from the right
        for k in range(low, high if total > 0 else low):
            keep[k] = keep[k] / total * (high - low)
            if keep[k] < 1:
                slots[under] = k
                under += 1
            else:
                over -= 1
                slots[over] = k
        while under > low and over < high:
            small, large = slots[under - 1], slots[over]
            other[small] = large
            keep[large] += keep[small] - 1
            if keep[large] < 1:
                slots[under - 1] = large
                over += 1
            else:
                under -= 1


@register_jitable(_nrt=False, forceinline=True)
def pick(generator: np.ndarray, table: np.ndarray, start: np.uint64, size: np.uint64) -> np.uint32:
    """Draw from the `size` slots at `start`. It is all in integers, as each step of a walk waits for the last."""
    spot = (_bits(generator) >> np.uint64(64 - _ALIAS_BITS)) * size
    word = (start + (spot >> np.uint64(_ALIAS_BITS))) << np.uint64(1)
    passed = np.uint64(spot & np.uint64(2**_ALIAS_BITS - 1) >= table[word])
    return np.uint32(table[word + np.uint64(1)] >> (passed << np.uint64(5)))
