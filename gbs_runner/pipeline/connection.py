"""Reaching the configured device, and what to do when it does not answer."""

from dataclasses import dataclass, replace

from gbs_runner.config.models import Config
from gbs_runner.devices.device import Device, DeviceError, Profile, RemoteDevice, TransientError
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.progress import Progress
from gbs_runner.queue.settings import RetryPolicy
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import IMPORTED, IMPORTS, SIMULATOR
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
        return not (self.simulates or self.is_imported)

    @property
    def is_imported(self) -> bool:
        return self.profile.source in IMPORTS.values()

    @property
    def source(self) -> str:
        """What really drew the shots, also where they came through an export and an import."""
        return next((drawer for drawer, own in IMPORTS.items() if own == self.profile.source), self.profile.source)


def importing_from(recordings: Connection, drawer: str) -> Connection:
    """In place of a device's recordings, the imported shots that the simulator or the emulator drew."""
    if drawer == IMPORTED:
        return recordings
    note = f"These imported shots were drawn by gbs-runner's {drawer}. They are not recordings of a machine."
    profile = replace(recordings.profile, source=IMPORTS[drawer])
    return replace(recordings, profile=profile, label=f"{recordings.label} ({drawer})", notes=(note,))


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
