"""Brent's root finder, step for step as `scipy.optimize.brentq`, whose import takes longer than a whole `plan`."""

import math
import sys
from collections.abc import Callable

_ABSOLUTE, _RELATIVE = 2e-12, 4 * sys.float_info.epsilon


def brent_root(function: Callable[[float], float], low: float, high: float) -> float:
    """A root between two points at which the function has opposite signs."""
    last, here, at_last, at_here = low, high, function(low), function(high)
    far = at_far = last_step = step = 0.0  # the root lies between `here` and `far`
    while True:
        if (at_last < 0) != (at_here < 0):
            far, at_far = last, at_last
            last_step = step = here - last
        if abs(at_far) < abs(at_here):
            last, here, far = here, far, here
            at_last, at_here, at_far = at_here, at_far, at_here
        tolerance, half = (_ABSOLUTE + _RELATIVE * abs(here)) / 2, (far - here) / 2
        if at_here == 0 or abs(half) < tolerance:
            return here

        trial = math.inf
        if abs(last_step) > tolerance and abs(at_here) < abs(at_last):
            if last == far:
                trial = -at_here * (here - last) / (at_here - at_last)
            else:
                to_last, to_far = (at_last - at_here) / (last - here), (at_far - at_here) / (far - here)
                if denominator := to_far * to_last * (at_far - at_last):
                    trial = -at_here * (at_far * to_far - at_last * to_last) / denominator
        is_short = 2 * abs(trial) < min(abs(last_step), 3 * abs(half) - tolerance)
        last_step, step = (step, trial) if is_short else (half, half)
        last, at_last = here, at_here
        here += step if abs(step) > tolerance else math.copysign(tolerance, half)
        at_here = function(here)
