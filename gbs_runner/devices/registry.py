"""Each `device.kind`: the built-in ones, and those that other packages add."""

from collections.abc import Iterator, Mapping
lazy from importlib.metadata import EntryPoint, entry_points

from gbs_runner.devices.folder.device import FolderSettings
from gbs_runner.devices.gaussian import GaussianSettings
from gbs_runner.devices.imported import ImportedSettings
from gbs_runner.devices.reference import ReferenceSettings
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.devices.xanadu import XanaduSettings
from gbs_runner.errors import InputError

GROUP = "gbs_runner.devices"

BUILT_IN: dict[str, type[DeviceSettings]] = {
    "gaussian": GaussianSettings,
    "xanadu": XanaduSettings,
    "strawberryfields": ReferenceSettings,
    "imported": ImportedSettings,
    "folder": FolderSettings,
}


class BrokenPluginError(InputError):
    """An installed package declares a device that cannot be used."""


def plugins() -> dict[str, list[EntryPoint]]:
    """The entry points that claim each kind. None is loaded."""
    claims: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        claims.setdefault(entry.name.lower().replace("-", "_"), []).append(entry)
    return claims


def load_plugin(kind: str, claims: list[EntryPoint]) -> type[DeviceSettings]:
    """Import the settings class of a plug-in, or raise BrokenPluginError."""
    packages = " and ".join(entry.dist.name if entry.dist else entry.module for entry in claims)

    def broken(problem: str) -> BrokenPluginError:
        return BrokenPluginError(
            f"The device {kind!r} of the package {packages} cannot be used: {problem}. Mend or uninstall the package."
        )

    if kind in BUILT_IN:
        raise broken("a built-in device has that name")
    if len(claims) > 1:
        raise broken("more than one entry point has that name")
    place = claims[0].value
    try:
        settings = claims[0].load()
        is_settings = isinstance(settings, type) and issubclass(settings, DeviceSettings)
        if is_settings:
            settings.model_rebuild()  # a field that pydantic cannot read fails here, and not in a later listing
    except (Exception, SystemExit) as error:
        raise broken(f"loading {place} raised {type(error).__name__}: {error}") from error
    if not is_settings:
        raise broken(f"{place} is not a subclass of DeviceSettings")
    if settings.model_fields["kind"].default != kind:
        raise broken(f"the `kind` of {place} must default to {kind!r}, the entry point's name")
    if settings.build is DeviceSettings.build:
        raise broken(f"{place} does not define build()")
    return settings


class _Kinds(Mapping[str, type[DeviceSettings]]):
    """Looks at installed packages only for a kind that is not built in. A listing leaves broken plug-ins out."""

    def __contains__(self, kind: object) -> bool:
        return kind in BUILT_IN or kind in plugins()

    def __getitem__(self, kind: str) -> type[DeviceSettings]:
        return BUILT_IN.get(kind) or load_plugin(kind, plugins()[kind])

    def __iter__(self) -> Iterator[str]:
        yield from BUILT_IN
        for kind, claims in sorted(plugins().items()):
            try:
                load_plugin(kind, claims)
            except BrokenPluginError:
                continue
            yield kind

    def __len__(self) -> int:
        return sum(1 for _ in self)


KINDS = _Kinds()
