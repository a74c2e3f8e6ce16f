"""The diagnosis of one state's samples."""

import os
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from gbs_runner.errors import InputError
from gbs_runner.graphs.readers.clicks import read_clicks
from gbs_runner.lab.diagnosis import findings
from gbs_runner.lab.diagnosis.records import Bin, Cut, DeviceBlock, Diagnosis, Mode, Pair
from gbs_runner.lab.diagnosis.states import Subject
from gbs_runner.optics.diagnosis.examination import REPLICATES, Examination, Procedure, examine
from gbs_runner.optics.diagnosis.explanation import explain
from gbs_runner.optics.diagnosis.moments import Detectors
from gbs_runner.settings import Count, Settings

_MAX_SPARSE_ENTRIES = 10**9
_MAX_COUNT = 10**6

_Rate = Annotated[float, Field(ge=0, le=_MAX_COUNT)]


class Options(Settings):
    """How samples were recorded, and how they are judged."""

    detector: Literal["pnr", "threshold"] | None = None
    max_count: Count | None = Field(None, ge=1, le=_MAX_COUNT)
    dark_counts: _Rate | tuple[_Rate, ...] = 0.0
    level: float = Field(0.01, ge=0.001, le=0.5)
    seed: Count = Field(0, ge=0)

    def procedure(self) -> Procedure:
        max_count = 1 if self.detector == "threshold" else self.max_count
        replicates = max(REPLICATES, round(10 / self.level) - 1)
        return Procedure(max_count, self.dark_counts, self.level, self.seed, replicates)


def diagnose_samples(samples: Any, subject: Subject, options: Options) -> Diagnosis:
    """`samples` are counts of shape (shots, modes): an array, a sparse array, a table, or the path of a file."""
    options = options.model_copy(update={"detector": options.detector or subject.detector or "pnr"})
    procedure = options.procedure()
    place = str(samples) if isinstance(samples, str | os.PathLike) else "samples"
    counts = _counts(samples)
    if counts.shape[1] != subject.state.modes:
        raise InputError(
            f"{place} has shape {counts.shape}, and the state has {subject.state.modes:,} modes. Give a row for each "
            "shot, and a column for each mode."
        )
    if isinstance(options.dark_counts, tuple) and len(options.dark_counts) != counts.shape[1]:
        raise InputError(
            f"dark_counts has {len(options.dark_counts):,} values, for {counts.shape[1]:,} modes. Give one number, or "
            "one for each mode."
        )
    if (top := int(counts.max(initial=0))) == 0:
        raise InputError(f"{place} holds no counts, so there is nothing to test. Check the source and the detectors.")
    if top > (procedure.max_count or _MAX_COUNT):
        setting = "detector is threshold" if options.detector == "threshold" else f"max_count is {procedure.max_count}"
        reason = f"{setting}. Correct the setting" if procedure.max_count else f"the limit is {_MAX_COUNT:,}. Check it"
        raise InputError(f"{place} holds a count of {top:,}, and {reason}.")
    return diagnose_counts(counts, subject, str(options.detector), procedure)


def _counts(samples: Any) -> np.ndarray:
    if isinstance(samples, str | os.PathLike):
        return read_clicks(samples)
    if hasattr(samples, "toarray"):
        if np.prod(samples.shape, dtype=float) > _MAX_SPARSE_ENTRIES:
            raise InputError(
                f"samples has shape {samples.shape}, and the limit is {_MAX_SPARSE_ENTRIES:,} entries. Give fewer."
            )
        samples = samples.toarray()
    try:
        counts = np.asarray(samples)
    except ValueError:
        raise InputError("samples has rows of different lengths. Give every shot a count for each mode.") from None
    if counts.ndim == 3 and counts.shape[1] == 1:  # a time-domain device has one detector and many time bins
        counts = counts[:, 0]
    if counts.ndim != 2 or counts.dtype.kind not in "biuf":
        raise InputError(f"samples holds {counts.dtype} of shape {counts.shape}. Give counts of shape (shots, modes).")
    with np.errstate(invalid="ignore"):
        whole = counts.astype(np.int32, copy=False)
    if (wrong := (whole != counts) | (whole < 0)).any():
        shot, mode = np.argwhere(wrong)[0]
        raise InputError(f"samples[{shot}, {mode}] is {counts[shot, mode]}. A count is a whole number, 0 or more.")
    return whole


def diagnose_counts(counts: np.ndarray, subject: Subject, detector: str, procedure: Procedure) -> Diagnosis:
    found = examine(counts, subject.state, procedure)
    explanation = explain(counts, subject.state, procedure, found)
    best = explanation.swapped or found
    names = subject.names or [str(mode) for mode in range(subject.state.modes)]
    modes, pairs = _moments(found, names)
    transmissions = np.where(found.light.means > 0, explanation.transmission, np.nan)
    fitted = best.detectors._replace(transmission=transmissions)
    rivals = findings.judge_rivals(explanation.contests, len(counts), procedure.level)
    return Diagnosis(
        verdict=findings.verdict(found.p_value, procedure.level),
        p_value=found.p_value,
        level=procedure.level,
        findings=findings.of_samples(found, explanation, rivals, names, procedure.level),
        rivals=rivals,
        fitted_device=device_block(fitted, detector, saturation(best, procedure)),
        notes=findings.caveats(found),
        shots=len(counts),
        detector=detector,
        reads_clicks=found.fitter.moments.max_count is not None,
        tests=found.p_values,
        modes_at_fault=explanation.modes,
        swaps=explanation.swaps,
        p_value_after_swaps=explanation.swapped and explanation.swapped.p_value,
        cut=found.ceiling and Cut(**asdict(found.ceiling)),
        transmissions=[None if np.isnan(own) else own for own in transmissions.tolist()],
        dark_counts=best.detectors.dark_counts.tolist(),
        simulated_shots=found.simulated,
        totals=_bins(found, "totals"),
        orbits=_bins(found, "orbits"),
        modes=modes,
        pairs=pairs,
    )


def saturation(found: Examination, procedure: Procedure) -> int | None:
    return found.ceiling.count if found.ceiling and found.ceiling.saturates else procedure.max_count


def device_block(detectors: Detectors, detector: str, max_count: int | None) -> DeviceBlock:
    """A transmission that is not known, as NaN, becomes the mean of the others."""
    known = detectors.transmission[~np.isnan(detectors.transmission)].clip(0, 1)
    loss = 1 - np.nan_to_num(detectors.transmission, nan=known.mean() if len(known) else 1).clip(0, 1)
    dark_counts = [float(f"{own:.3g}") for own in detectors.dark_counts.round(9)]
    return DeviceBlock(
        detector=detector,
        loss=loss.round(4).tolist() if len(loss) > 1 else round(loss[0], 4),
        dark_counts=dark_counts if len(set(dark_counts)) > 1 else dark_counts[0],
        max_count=None if detector == "threshold" else max_count,
    )


def _bins(found: Examination, name: str) -> list[Bin]:
    rows = zip(*found.comparison.bins.get(name, ()), strict=True)
    return [Bin(label=label, observed=seen, expected=expected, score=score) for label, seen, expected, score in rows]


def _moments(found: Examination, names: list[str]) -> tuple[list[Mode], list[Pair]]:
    moments, seen, scores = found.fitter.moments, found.fitter.observed.values, found.comparison.scores
    expected = moments.expected(found.light, found.detectors)
    # Free dark counts take up any surplus in a mean, so it is their limit, or the bunching, that shows a fault.
    own_scores = np.vstack([scores[moments.means], *scores[moments.bunching].reshape(-1, moments.modes)])
    own_scores = np.vstack([own_scores, found.comparison.too_bright.clip(0), -found.comparison.too_dim.clip(0)])
    worst = np.take_along_axis(own_scores, np.abs(own_scores).argmax(axis=0)[None], axis=0)[0]
    modes = [
        Mode(name=name, observed=seen[mode], expected=expected[mode], score=worst[mode])
        for mode, name in enumerate(names)
    ]
    correlations = moments.correlations(seen), moments.correlations(expected), scores[moments.pairs]
    pairs = [
        Pair(modes=(first, second), observed=observed, expected=model, score=score)
        for first, second, observed, model, score in zip(
            *(own.tolist() for own in (moments.first, moments.second, *correlations)), strict=True
        )
    ]
    return modes, pairs
