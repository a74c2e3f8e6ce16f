"""Reaching the configured device, and what to do when it does not answer."""

from dataclasses import dataclass

from gbs_runner.config.models import Config
from gbs_runner.devices.device import Device, DeviceError, Profile, RemoteDevice, TransientError
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.progress import Progress
from gbs_runner.queue.settings import RetryPolicy
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import IMPORTED, SIMULATOR
lazy from gbs_runner.queue.retries import retrying


@dataclass(frozen=True, eq=False)
class Connection:
    """A device, as it was found.

    Attributes:
        fallback: Why the simulator stands in for the target, if it does.
        failure: Why no new shots can be had, if none can. Stored ones still serve.
    """

    device: Device
    profile: Profile
    label: str
    fallback: str | None = None
    failure: Exception | None = None
    notes: tuple[str, ...] = ()

    @property
    def simulates(self) -> bool:
        return self.profile.source == SIMULATOR

    @property
    def is_paid(self) -> bool:
        return self.profile.source not in (SIMULATOR, IMPORTED)


def connect(config: Config, store: Store | None, progress: Progress, *, fall_back: bool) -> Connection:
    settings = config.device
    device, name = settings.build(config.seed), settings.label()
    if settings.simulates or not isinstance(device, RemoteDevice):
        return Connection(device, device.profile(), name)

    stand_in = settings.stand_in(config.seed) if fall_back else None
    patience = RetryPolicy(attempts=100, longest_wait=1, deadline=max(config.queue.connect_seconds, 1e-3))
    try:
        with progress.stage(f"Connecting to {device.target}"):
            profile = retrying(patience)(device.profile)
            if stand_in:
                retrying(patience)(device.require_online)
    except DeviceError as error:
        if stand_in:
            profile = stand_in.profile()
            note = (
                f"FALLBACK: the local simulator stands in for {device.target}, with its published loss of "
                f"{profile.loss or 0:.0%}. These are not hardware samples. The cause: {error}"
            )
            progress.warn(note)
            label = f"{profile.identity['kind']} (fallback for {device.target})"
            return Connection(stand_in, profile, label, fallback=str(error), notes=(note,))
        absent = settings.absent(store.recall(name) if store else None)
        failure = (IncompleteRunError if isinstance(error, TransientError) else InputError)(str(error))
        return Connection(absent, absent.profile(), f"{name} ({absent.profile().source})", failure=failure)
    return Connection(device, profile, f"{name} ({profile.source})")
