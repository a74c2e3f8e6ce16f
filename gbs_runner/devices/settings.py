"""What every `device:` block shares. Each kind's own keys are in the file of its device."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from gbs_runner.devices.device import Device, Profile
from gbs_runner.devices.targets import Target, published
from gbs_runner.optics.noise import Noise, PerMode
from gbs_runner.settings import Count, Variant
lazy from gbs_runner.devices.imported import AbsentDevice, ImportedSettings
lazy from gbs_runner.devices.registry import KINDS
lazy from gbs_runner.devices.trials import Trial, try_defaults

# Format 1 had one block for all kinds, and saved every key of it with each run and model.
_FORMAT_1_KEYS = frozenset({"kind", "loss", "detector", "target", "fallback", "host", "port", "tls", "name"})


class DeviceSettings(Variant):
    """What draws the shots. Tokens come from the environment, never from this file."""

    usual_kind: ClassVar[str] = "gaussian"
    simulates: ClassVar[bool] = False
    """Its shots are free and repeatable, and `build` gives a LocalDevice."""
    draws: ClassVar[bool] = True
    """It can be asked for shots. Otherwise there are only those that were imported."""
    allows_exact: ClassVar[bool] = False
    """Exact features, which are computed here, may take the place of its shots."""

    detector: Literal["pnr", "threshold"] = "pnr"
    """`pnr` counts photons, and `threshold` only clicks."""

    @classmethod
    def kinds(cls) -> Mapping[str, type[Any]]:
        return KINDS

    @model_validator(mode="before")
    @classmethod
    def _read_format_1(cls, block: Any) -> Any:
        if not (isinstance(block, dict) and block.keys() >= _FORMAT_1_KEYS):
            return block
        unused = _FORMAT_1_KEYS - cls.model_fields.keys()
        return {key: value for key, value in block.items() if key not in unused}

    def build(self, seed: int) -> Device:
        """Make the device. Nothing is contacted or written yet."""
        raise NotImplementedError(f"{type(self).__name__} does not define build()")

    def label(self) -> str:
        """What results call the device. A store remembers a remote device's profile under this name."""
        return self.kind

    def noise(self) -> Noise:
        """The noise as configured or published. A threshold detector is not part of it: see `detector`."""
        return Noise()

    def chip(self) -> Target | None:
        """The published target whose scale and fit check apply."""
        return None

    def dictates_scale(self) -> bool:
        """Whether the published target has fixed squeezers. No server is asked."""
        chip = self.chip()
        return chip is not None and bool(chip.spec["layout"])

    def stand_in(self, seed: int) -> Device | None:
        """The simulator to use when the device cannot be reached, if one was asked for."""
        return None

    def absent(self, profile: Profile | None) -> Device:
        """The device when it cannot be reached, from the profile that the store remembers, if it has one."""
        return AbsentDevice(profile or self.presumed_profile(), self.chip())

    def presumed_profile(self) -> Profile:
        """What the device is taken for until it has answered."""
        return Profile("hardware", {"kind": self.kind})

    def recorded_as(self) -> ImportedSettings:
        """The settings under which `import` stores samples for this block."""
        return ImportedSettings(detector=self.detector)

    @classmethod
    def trials(cls, kind: str) -> list[Trial]:
        """Try the kind for `gbs-runner devices`, at no cost."""
        return [try_defaults(cls, kind)]


def _per_mode(highest: float) -> BeforeValidator:
    """One message for a wrong number or list, where a union of the two would give several."""
    allowed = "of 0 or more" if highest == math.inf else f"from 0 to {highest:g}"

    def number(value: Any) -> float:
        try:
            if not isinstance(value, bool) and 0 <= float(value) <= highest and math.isfinite(float(value)):
                return float(value)
        except TypeError, ValueError, OverflowError:
            pass
        raise ValueError(f"give a number {allowed}, or a list with one for each mode")

    def read(value: Any) -> PerMode:
        value = value.tolist() if isinstance(value, np.ndarray) else value
        return tuple(map(number, value)) if isinstance(value, list | tuple) and value else number(value)

    return BeforeValidator(read)


class NoisySettings(DeviceSettings):
    """The keys of a device whose noise the file states: a simulator's to apply, or a lab's as it is known."""

    loss: Annotated[float | tuple[float, ...], _per_mode(1)] | None = None
    """The fraction of photons lost: one for all modes, or one each. By default none, or the target's published loss."""
    dark_counts: Annotated[float | tuple[float, ...], _per_mode(math.inf)] = 0.0
    """The mean number of false counts in a mode and shot: one for all modes, or one each."""
    max_count: Count | None = Field(None, ge=1, lt=2**31)
    """The count at which a detector saturates."""
    target: str | None = None
    """A machine whose scale, fit check and loss apply: `X8_01`, or the general `gaussian`."""

    @field_validator("target")
    @classmethod
    def _is_published(cls, target: str | None) -> str | None:
        if target is not None:
            published(target)
        return target

    def chip(self) -> Target | None:
        return None if self.target is None else published(self.target)

    def noise(self) -> Noise:
        chip = self.chip()
        usual = Noise(chip.loss if chip else 0.0, self.dark_counts, self.max_count)
        return usual if self.loss is None else replace(usual, loss=self.loss)

    def recorded_as(self) -> ImportedSettings:
        """The keys that changing the kind to `imported` would keep, so that doing so finds the samples."""
        kept = (self.model_fields_set & ImportedSettings.model_fields.keys()) - {"kind"}
        return ImportedSettings(**{key: getattr(self, key) for key in kept})

    def known_noise(self) -> Noise | None:
        """The noise of a real machine, of which the file may say nothing."""
        noise = self.noise()
        return None if noise == Noise() and self.loss is None and self.target is None else noise
