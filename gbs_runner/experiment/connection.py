"""Reaching the configured device, and what to do when it does not answer."""

from dataclasses import dataclass

from gbs_runner.config.models import Config
from gbs_runner.devices.device import Device, DeviceError, Profile, RemoteDevice, TransientError
from gbs_runner.devices.registry import DEVICES, AbsentDevice, simulator
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.queue.retries import retrying
from gbs_runner.queue.settings import RetryPolicy


@dataclass(frozen=True)
class Connection:
    """Attributes:
    fallback: Why the simulator stands in for the target, if it does.
    failure: Why no new shots can be had, if none can. Stored ones still serve.
    """

    device: Device
    profile: Profile
    label: str
    fallback: str | None = None
    failure: Exception | None = None


def connect(config: Config, workspace: Workspace, *, fall_back: bool = True) -> Connection:
    key = repr((config.device, config.seed, fall_back))
    return workspace.reuse("connection", key, lambda: _connect(config, workspace, fall_back))


def _connect(config: Config, workspace: Workspace, fall_back: bool) -> Connection:
    settings = config.device
    device = DEVICES[settings.kind](settings, config.seed)
    if not isinstance(device, RemoteDevice):
        label = f"imported ({settings.name})" if settings.name != "imported" == settings.kind else settings.kind
        return Connection(device, device.profile(), label)

    from gbs_runner.devices.targets import TARGETS

    name, may_fall_back = f"{settings.kind} {device.target}", fall_back and settings.fallback is not None
    patience = RetryPolicy(attempts=100, longest_wait=1, deadline=max(config.queue.connect_seconds, 1e-3))
    try:
        with workspace.progress.stage(f"Connecting to {device.target}"):
            profile = retrying(patience)(device.profile)
            if may_fall_back:
                retrying(patience)(device.require_online)
    except DeviceError as error:
        if may_fall_back:
            stand_in = simulator(settings, config.seed)
            workspace.note(
                f"FALLBACK: the local simulator stands in for {device.target}, with its published loss of "
                f"{stand_in.loss:.0%}. These are not hardware samples. The cause: {error}",
                at_once=True,
            )
            return Connection(stand_in, stand_in.profile(), f"gaussian (fallback for {device.target})", str(error))
        target = TARGETS.get(device.target)
        identity = {"kind": settings.kind, "target": device.target}
        profile = workspace.store.recall(name) or Profile("hardware", identity, target.loss if target else None)
        failure = (IncompleteRunError if isinstance(error, TransientError) else InputError)(str(error))
        return Connection(AbsentDevice(profile, target), profile, f"{name} ({profile.source})", failure=failure)
    workspace.store.remember(name, profile)
    return Connection(device, profile, f"{name} ({profile.source})")
