"""An examination in words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist

import numpy as np

from gbs_runner.lab.diagnosis.records import Diagnosis, Rival, Verdict
from gbs_runner.optics.diagnosis.ceilings import Ceiling
from gbs_runner.optics.diagnosis.examination import Examination
from gbs_runner.optics.diagnosis.explanation import Explanation
from gbs_runner.optics.diagnosis.suspects import Contest

_LISTED = 8
_POWER = 0.9
_FAINT = 0.25
_FEW_COUNTS = 100
_TESTS = {"totals": "totals", "orbits": "orbits", "means": "modes' means", "correlations": "pairs' correlations"}


def verdict(p_value: float, level: float) -> Verdict:
    return "inconsistent" if p_value <= level else "consistent"


def judge_rivals(contests: Mapping[str, Contest], shots: int, level: float) -> dict[str, Rival]:
    clear = NormalDist().inv_cdf(1 - level)
    rivals, winners = {}, {name: contest.misfit for name, contest in contests.items() if contest.score < -clear}
    nearest = min(winners, key=winners.__getitem__, default=None)
    for name, (score, expected, _) in contests.items():
        if abs(score) > clear:
            rivals[name] = Rival(preferred="model" if score > 0 else "rival", score=score, is_nearest=name == nearest)
        elif expected < 1e-2:
            rivals[name] = Rival(preferred="undecided", score=score)
        else:
            needed = shots * max(((clear + NormalDist().inv_cdf(_POWER)) / expected) ** 2, 2)
            rivals[name] = Rival(preferred="undecided", score=score, shots_needed=math.ceil(float(f"{needed:.1g}")))
    return rivals


def of_samples(
    found: Examination, explanation: Explanation, rivals: Mapping[str, Rival], names: Sequence[str], level: float
) -> list[str]:
    """The likeliest cause comes first."""
    sentences = [] if found.ceiling is None else [_of_ceiling(found.ceiling, found.is_bent)]
    if found.comparison.p_value <= level and not found.is_bent:
        sentences += _of_misfit(found, explanation, names, level)
    lit = found.light.means > 0
    if (explanation.swapped or found).p_value > level and lit.any():
        usual = np.median(explanation.transmission[lit])
        # Only where the mode's own light would have been plain to see.
        plain = usual * found.light.means * found.fitter.observed.shots > _FEW_COUNTS
        if (faint := np.flatnonzero(plain & (explanation.transmission < _FAINT * usual))).size:
            sentences.append(
                f"The transmission of {_modes(faint, names)} is below a quarter of the median, {usual:.2f}. The fit "
                "allows that, and a dead detector or a loose fibre would look so."
            )
    return [*sentences, *of_rivals(rivals)]


def _of_ceiling(ceiling: Ceiling, is_bent: bool) -> str:
    count, missing = ceiling.count, f"where the model expects about {ceiling.missing:,.0f}"
    if ceiling.of == "floor":
        return (
            f"The shots seem to be selected by their total: none has fewer than {count}, {missing} that do. That "
            "spoils the fit. Give every shot, the empty ones too."
        )
    if ceiling.of == "shot":
        seen = f"The samples are cut at {count} photons a shot: no total is higher, {missing} that are."
    elif count == 1:
        return f"No count is above 1, {missing} that are. If these are clicks, set detector to threshold."
    else:
        seen = f"The samples are cut at {count} photons a mode: no count is higher, {missing} that are."
    if ceiling.saturates:
        return f"{seen} Detectors that saturate at {count} would do that, so the model has max_count: {count}."
    cause = "post-selection" if ceiling.of == "shot" else "a detector's range"
    fit = "One transmission is fitted to the shots below the cut." if is_bent else "They are too few to move the fit."
    return f"{seen} Those shots were dropped or drawn again, as by {cause} or a simulator's cutoff. {fit}"


def _of_misfit(found: Examination, explanation: Explanation, names: Sequence[str], level: float) -> Iterator[str]:
    failed = [name for name, p_value in found.p_values.items() if p_value <= level]
    if swapped := explanation.swapped:
        swaps = ", and then ".join(_modes(swap, names) for swap in explanation.swaps)
        outcome = "makes the samples consistent" if swapped.p_value > level else "removes most of the misfit, not all"
        yield (
            f"Swapping {swaps} {outcome} (p = {swapped.p_value:.2g}). Check those cables, or the order of the "
            "columns. The noise and the rivals are given with the swap undone."
        )
    elif explanation.modes:
        yield f"The fault is in {_modes(explanation.modes, names)}: the other modes are consistent on their own."
    if (bright := np.flatnonzero(explanation.transmission > 1)).size and "transmission" in failed:
        yield (
            f"The fitted transmission is above 1 in {_modes(bright, names)}, at {'up to ' * (len(bright) > 1)}"
            f"{explanation.transmission.max():.2f}. No loss can add light: check the scale or the squeezing."
        )
    if "light" in failed and not swapped:
        yield (
            "The modes lack the correlations of this state. Only dark counts could explain most of the counts: if the "
            "detectors are known to have so many, give dark_counts."
        )
    if tests := [_TESTS[name] for name in failed if name in _TESTS]:
        yield f"No transmissions and dark counts explain the {_joined(tests)}{' as recorded' * bool(swapped)}."
    elif failed == ["rivals"]:
        yield "The means and correlations lean towards those of a classical rival."
    elif not failed:
        yield "No test fails on its own, and together they do."


def of_graphs(p_values: Sequence[float], p_value: float, level: float, name: str, worst: Diagnosis) -> list[str]:
    """Of many graphs. Some fail by chance, so the worst is blamed only if they fail together."""
    failed, by_chance = sum(own <= level for own in p_values), level * len(p_values)
    sentences = [f"{failed:,} of {len(p_values):,} graphs fail on their own, where chance gives {by_chance:.2g}."]
    if p_value <= level:
        of_light = set(of_rivals(worst.rivals))
        sentences += [f"Graph {name}: {sentence}" for sentence in worst.findings if sentence not in of_light]
    return sentences


def of_rivals(rivals: Mapping[str, Rival]) -> Iterator[str]:
    def named(preferred: str, measurable: bool = False) -> str:
        return _joined(
            name for name, own in rivals.items() if (own.preferred, bool(own.shots_needed)) == (preferred, measurable)
        )

    if names := named("rival"):
        nearest = next(name for name, own in rivals.items() if own.is_nearest)
        yield f"The samples prefer {names} light to the model{f', and {nearest} fits best' * (names != nearest)}."
    if names := named("model"):
        yield f"The samples prefer the model to {names} light."
    if names := named("undecided", measurable=True):
        needed = max(own.shots_needed or 0 for own in rivals.values())
        yield f"There are too few shots to tell the model from {names} light. Roughly {needed:,} would."
    if names := named("undecided"):
        yield f"Means and correlations cannot tell the fitted model from {names} light."


def caveats(found: Examination) -> list[str]:
    """What the verdict does not cover."""
    moments, observed, notes = found.fitter.moments, found.fitter.observed, []
    if not found.simulated:
        notes.append("The state is too hard to simulate here, so the totals, the orbits and rare pairs are not tested.")
    if len(moments.first) < (pairs := math.comb(moments.modes, 2)):
        notes.append(f"Of {pairs:,} pairs, the {len(moments.first):,} that the model correlates most are tested.")
    if observed.centre.mean() * observed.shots < _FEW_COUNTS:
        notes.append(f"The modes have under {_FEW_COUNTS} counts each on average, so only a gross fault could show.")
    if found.light.means.any() and np.abs(found.light.cumulants).max() < 1e-9:
        notes.append("Coherent light counts just as dark counts do, so the fit cannot tell the two apart.")
    return notes


def _modes(modes: Iterable[int], names: Sequence[str]) -> str:
    named = [f"{mode}" + f" ({names[mode][:40]})" * (names[mode] != str(mode)) for mode in modes]
    more = [f"{len(named) - _LISTED:,} more"] * (len(named) > _LISTED)
    return f"mode{'s' * (len(named) > 1)} {_joined(named[:_LISTED] + more)}"


def _joined(words: Iterable[str]) -> str:
    *most, last = list(words) or [""]
    return f"{', '.join(most)} and {last}" if most else last
