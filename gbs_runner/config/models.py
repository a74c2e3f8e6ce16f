"""The models of an experiment file. Most blocks are defined beside the stage that they set."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.embedding import EmbeddingSettings
from gbs_runner.features.kind import FeatureKind
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.learning.settings import EvaluationSettings, ModelSettings
from gbs_runner.queue.settings import QueueSettings
from gbs_runner.settings import Count, Settings

MAX_SHOTS = 10**10
NodeCount = Annotated[Count, Field(ge=0)]


class DatasetSettings(Settings, DatasetOptions):
    """The graphs, and how to read and filter them. See [data](data.md)."""

    source: str = Field(min_length=1)
    """The name of a TU dataset, or a path relative to this file. It is the only required key."""
    nodes: tuple[NodeCount, NodeCount] | None = None
    """Keep graphs whose number of nodes is in this range, ends included."""

    @model_validator(mode="before")
    @classmethod
    def _source_alone(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value


class SamplingSettings(Settings):
    """How many shots each graph gets."""

    shots: Count | None = Field(None, ge=1, le=MAX_SHOTS)
    """The shots for each graph. By default they follow from `epsilon` and `delta`."""
    epsilon: float | None = Field(None, ge=1e-4, lt=2)
    """The L1 error allowed in a graph's histogram. By default 0.05."""
    delta: float | None = Field(None, gt=0, lt=1)
    """The chance allowed of passing that error. By default 0.05."""
    photons: Count | None = Field(None, ge=0, le=10_000)
    """Use only shots with exactly so many detected photons. A simulator draws `shots` of them. Of paid or recorded
    shots, those that have this total count."""
    keep_samples: bool = True
    """For a simulator: false stores only the histograms, and saves the disk that raw samples take."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.shots is not None and (self.epsilon is not None or self.delta is not None):
            raise ValueError("shots, and epsilon with delta, each decide the number of shots. Give only one of them")
        return self


class ExecutorSettings(Settings):
    """Where the work runs. It never changes a result."""

    kind: Literal["threads", "dask"] = "threads"
    """Threads in this process, or a Dask cluster."""
    workers: Count | None = Field(None, ge=1, le=1024)
    """The threads, or the processes of a local Dask cluster. By default one for each core."""
    address: str | None = None
    """For `dask`: a running scheduler, such as `tcp://127.0.0.1:8786`. By default a local cluster is started. A file
    may name only this machine: give another with `--set` or in `GBS_RUNNER_SCHEDULER`."""

    @model_validator(mode="after")
    def _address_is_for_dask(self) -> Self:
        if self.address is not None and self.kind != "dask":
            raise ValueError("address names a Dask scheduler. Set kind: dask, or leave it out")
        return self


class Config(Settings):
    """A gbs-runner experiment."""

    dataset: DatasetSettings
    embedding: EmbeddingSettings = EmbeddingSettings()
    device: Annotated[SerializeAsAny[DeviceSettings], BeforeValidator(DeviceSettings.of)] = Field(
        default_factory=lambda: DeviceSettings.of({})
    )
    sampling: SamplingSettings = SamplingSettings()
    features: Annotated[SerializeAsAny[FeatureKind], BeforeValidator(FeatureKind.of)] = Field(
        default_factory=lambda: FeatureKind.of({})
    )
    model: ModelSettings = ModelSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    queue: QueueSettings = QueueSettings()
    executor: ExecutorSettings = ExecutorSettings()
    seed: Count = Field(0, ge=0, lt=2**32)
    """The seed of simulated shots, and of the folds unless `evaluation.seed` is set."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})
    """Keys such as `sampling.shots`, each with a list of values. Every combination runs."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        self._follow_recipe()
        features, device = self.features, self.device
        if features.exact and not device.allows_exact:
            raise ValueError(
                f"exact features are computed here, and device.kind is {device.kind}. "
                "Set features.exact: false, or device.kind: gaussian"
            )
        if not self.sampling.keep_samples and not device.simulates:
            raise ValueError(
                f"samples of kind {device.kind} cannot be drawn again for free. Leave sampling.keep_samples on"
            )
        features.check(device.noise(), device.detector, self.embedding.displacement, self.sampling.photons)
        return self

    @property
    def takes_recipes_scale(self) -> bool:
        """Whether the scale is the feature kind's choice, and not the user's."""
        return self.embedding.scale is not None and "scale" not in self.embedding.model_fields_set

    def _follow_recipe(self) -> None:
        """Fill in what the feature kind prefers. It counts as unset, so it goes again when the kind is changed."""
        features, embedding = self.features, self.embedding
        if embedding.scale is None and embedding.mean_photons is None and not self.device.dictates_scale():
            given = embedding.model_dump(exclude_unset=True, exclude_none=True)
            self.__dict__["embedding"] = _with_defaults(embedding, features.embedding | given)
        wants_shots = self.sampling != SamplingSettings() or not self.device.allows_exact or self.device.chip()
        if features.prefers_exact and "exact" not in features.model_fields_set and not wants_shots:
            self.__dict__["features"] = _with_defaults(features, features.model_dump() | {"exact": True})


def _with_defaults[Block: Settings](block: Block, values: dict[str, Any]) -> Block:
    model = type(block)
    return cast(Block, model.model_construct(block.model_fields_set, **dict(model.model_validate(values))))
