"""What a diagnosis reports. Modes are numbered from 0, as the columns of the samples are."""

from typing import Literal

from gbs_runner.settings import Record

type Verdict = Literal["consistent", "inconsistent"]


class Bin(Record):
    """The share of shots with some total or orbit. Every `score` is in standard errors, once the noise is fitted."""

    label: str
    observed: float
    expected: float
    score: float


class Mode(Record):
    """A mode's mean count, or for detectors that saturate, its chance of a click."""

    name: str
    observed: float
    expected: float
    score: float


class Pair(Record):
    """The correlation coefficient of two modes' counts, or for detectors that saturate, of their clicks."""

    modes: tuple[int, int]
    observed: float
    expected: float
    score: float


class Cut(Record):
    """No count of a mode, or no total of a shot, passes `count`, or as a floor, no total is below it.

    Attributes:
        missing: How many the model expects beyond it.
    """

    of: Literal["mode", "shot", "floor"]
    count: int
    missing: float
    saturates: bool


class Rival(Record):
    """Which the samples prefer.

    Attributes:
        score: The standard errors by which they are nearer to the model.
        is_nearest: Whether it fits them best of the rivals that they prefer.
        shots_needed: If undecided, about how many would tell. None where the rival's moments are the model's.
    """

    preferred: Literal["model", "rival", "undecided"]
    score: float
    is_nearest: bool = False
    shots_needed: int | None = None


class DeviceBlock(Record):
    """The `device` block of a simulator with the fitted noise."""

    kind: Literal["gaussian"] = "gaussian"
    detector: str
    loss: float | list[float]
    dark_counts: float | list[float]
    max_count: int | None


class Judgement(Record):
    """`verdict` is inconsistent if `p_value` is at most `level`, which a true model's is with that chance."""

    verdict: Verdict
    p_value: float
    level: float
    findings: list[str]
    rivals: dict[str, Rival]
    fitted_device: DeviceBlock
    notes: list[str]
    page: str | None = None
    device_file: str | None = None


class Diagnosis(Judgement):
    """The samples of one state.

    Attributes:
        reads_clicks: Whether `modes` and `pairs` are of clicks, as they are for detectors that saturate.
        tests: The p-value of each test on its own.
        swaps: Columns that, exchanged in this order, remove the misfit or most of it.
        transmissions: Of each mode, once the swaps are undone. None where no light should arrive.
        simulated_shots: Those drawn from the fitted model to calibrate the tests.
    """

    shots: int
    detector: str
    reads_clicks: bool
    tests: dict[str, float]
    modes_at_fault: list[int]
    swaps: list[tuple[int, int]]
    p_value_after_swaps: float | None
    cut: Cut | None
    transmissions: list[float | None]
    dark_counts: list[float]
    simulated_shots: int
    totals: list[Bin]
    orbits: list[Bin]
    modes: list[Mode]
    pairs: list[Pair]


class Summary(Record):
    """Samples beside the model with one transmission for all modes, and no other noise."""

    mean_photons: float
    lossless_mean_photons: float
    transmission: float | None
    odd_fraction: float | None = None
    model_odd_fraction: float | None = None
    orbit_distance: float | None = None
    shot_noise: float | None = None


class GraphSummary(Summary):
    """`p_value` is None for a graph that was not tested."""

    graph: str
    mode_means: list[float]
    p_value: float | None = None


class ExperimentDiagnosis(Summary, Judgement):
    """The samples of an experiment. The summary is the mean over its graphs.

    Attributes:
        worst: The whole diagnosis of `worst_graph`, which has the least p-value.
    """

    device: str
    shots_per_graph: int
    stated_transmission: float | None
    graphs: list[GraphSummary]
    worst_graph: str
    worst: Diagnosis

    def least_consistent(self, most: int) -> list[GraphSummary]:
        tested = [row for row in self.graphs if row.p_value is not None]
        return sorted(tested, key=lambda row: (row.p_value, -(row.orbit_distance or 0)))[:most]
