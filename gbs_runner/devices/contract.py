"""What the runner relies on in a device, as pytest suites. A device's author subclasses one and gives `settings`.

A share of shots may be off by five standard errors, so chance alone all but never fails a right device.
"""

import json
import math
import pickle
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np
import pytest
from pydantic import ValidationError

from gbs_runner.devices.device import DeviceError, DoesNotFitError, Job, JobStatus, RemoteDevice
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.optics.shots import Shots

_LIT = [1, 3]  # not the first modes, and not the same when reversed, so a wrong order shows


class DeviceContract:
    """What holds for every kind, even one that draws no shots.

    Attributes:
        modes: The size of the test program, at least 4. A list of values for each mode must be this long.
        scale: Its scale, unless the device dictates one.
        secrets: Words, such as tokens, that must reach nothing that is stored.
    """

    modes: ClassVar[int] = 4
    scale: ClassVar[float] = 0.6
    secrets: ClassVar[tuple[str, ...]] = ()

    @pytest.fixture
    def settings(self) -> DeviceSettings:
        raise NotImplementedError("Give your subclass a fixture named `settings`, which returns your device's.")

    @pytest.fixture
    def device(self, settings: DeviceSettings) -> Any:
        return settings.build(0)

    @pytest.fixture
    def program(self, device: Any) -> Program:
        """One edge: two modes hold a two-mode squeezed state, and the others are dark."""
        program = Program(self.modes, np.array([_LIT], np.int32), np.ones(1), self.scale)
        return replace(program, scale=device.fixed_scale(program) or self.scale)

    def test_the_settings_are_registered_and_survive_saving(self, settings: DeviceSettings) -> None:
        assert settings.kind in DeviceSettings.kinds(), "no entry point in gbs_runner.devices has this kind's name"
        saved = json.loads(settings.model_dump_json())
        assert DeviceSettings.of(saved) == settings, "a saved run would not load with the same settings"
        with pytest.raises(ValidationError):
            DeviceSettings.of(saved | {"no_such_key": 1})

    def test_the_profile_is_stable(self, settings: DeviceSettings, device: Any, program: Program) -> None:
        first = asdict(device.profile())
        device.check(program, 10)
        assert asdict(device.profile()) == first, "the profile changes with use"
        again = settings.build(0).profile()
        assert again.identity == first["identity"], "the identity changes, so stored shots would be drawn again"
        assert again.identity.get("kind") == settings.kind, "the identity must hold the kind, to be no other device's"

    def test_the_profile_says_what_draws_the_shots(self, settings: DeviceSettings, device: Any) -> None:
        real = ["hardware", "emulator"] if settings.draws else ["imported"]
        allowed = ["simulator"] if settings.simulates else real
        assert device.profile().source in allowed, f"the source must be {' or '.join(allowed)}"
        is_paid = settings.draws and not settings.simulates
        assert isinstance(device, RemoteDevice) == is_paid, "a device either simulates or is a whole RemoteDevice"

    def test_what_is_stored_is_json_without_secrets(self, settings: DeviceSettings, device: Any) -> None:
        stored = json.dumps(asdict(device.profile()), allow_nan=False) + settings.model_dump_json() + settings.label()
        assert not any(secret in stored for secret in self.secrets), "a secret would be stored"

    def test_a_check_gives_seconds_or_a_reason(self, device: Any, program: Program) -> None:
        assert 0 <= device.check(program, 10) <= device.check(program, 1000) < math.inf, "the estimate is not seconds"
        for unusual in (replace(program, modes=1025), replace(program, edges=program.edges[:0], weights=np.ones(0))):
            try:
                device.check(unusual, 10)
            except DoesNotFitError as error:
                assert str(error), "a refusal must give its reason"


class _SamplingContract(DeviceContract):
    """What holds for the shots, however they are drawn.

    Attributes:
        shots: How many a job asks for.
        tolerance: By how much a probability may differ from what the profile's noise predicts, beyond shot noise.
    """

    shots: ClassVar[int] = 2000
    tolerance: ClassVar[float] = 0.0

    def run(self, device: Any, job: Job) -> Shots:
        raise NotImplementedError

    def job(self, program: Program) -> Job:
        return Job(f"gbs_{uuid.uuid4().hex}", program, self.shots, stream=1)

    def counts(self, device: Any, job: Job) -> np.ndarray:
        shots = self.run(device, job)
        assert (len(shots), shots.modes) == (job.shots, job.program.modes), "the shots or modes are not those asked for"
        assert shots.counts.min(initial=1) > 0, "Shots holds positive counts only: make it with Shots.from_dense"
        return shots.to_dense()

    def _counts_unless_refused(self, device: Any, program: Program) -> np.ndarray | None:
        try:
            device.check(program, self.shots)
        except DoesNotFitError:
            return None
        return self.counts(device, self.job(program))

    def _assert_share(self, seen: np.ndarray, expected: float, what: str) -> None:
        margin = 5 * math.sqrt(expected * (1 - expected) / len(seen)) + 5 / len(seen) + self.tolerance
        assert abs(seen.mean() - expected) <= margin, f"{what} in {seen.mean():.3f} of the shots, not {expected:.3f}"

    def test_the_shots_are_those_of_the_program(self, device: Any, program: Program) -> None:
        counts, profile = self.counts(device, self.job(program)), device.profile()
        is_dark = counts == 0
        if profile.loss is None:
            assert sorted(np.argsort(is_dark.mean(axis=0))[:2]) == _LIT, "the modes are not in the program's order"
            return
        assert counts.max() <= (profile.noise.max_count or math.inf), "a count is above the profile's max_count"
        # The pair holds n photons each with probability (1 - c²) c²ⁿ. A mode is dark if it loses them all.
        quiet = np.exp(-np.broadcast_to(profile.noise.dark_counts, self.modes))
        loss, ratio = np.broadcast_to(profile.noise.loss, self.modes), program.scale**2
        for modes in (*([mode] for mode in range(self.modes)), _LIT):
            lost = math.prod(loss[mode] for mode in modes if mode in _LIT)
            expected = quiet[modes].prod() * (1 - ratio) / (1 - ratio * lost)
            self._assert_share(is_dark[:, modes].all(axis=1), expected, f"modes {modes} are dark")

    def test_a_threshold_detector_only_clicks_or_is_refused(self, device: Any, program: Program) -> None:
        counts = self._counts_unless_refused(device, replace(program, detector="threshold"))
        assert counts is None or counts.max() == 1, "a threshold detector's counts must be 0 or 1"

    def test_post_selection_is_done_or_refused(self, device: Any, program: Program) -> None:
        counts = self._counts_unless_refused(device, replace(program, photons=2))
        assert counts is None or (counts.sum(axis=1) == 2).all(), "Program.photons is ignored"

    def test_a_displacement_is_made_or_refused(self, device: Any, program: Program) -> None:
        counts = self._counts_unless_refused(device, replace(program, displacement=(1.0, *[0.0] * (self.modes - 1))))
        if counts is None:
            return
        profile = device.profile()
        if profile.loss is None:
            assert counts[:, 0].sum() > 2 * counts[:, 2].sum(), "Program.displacement is ignored"
            return
        mean = 1 - np.ravel(profile.noise.loss)[0] + np.ravel(profile.noise.dark_counts)[0]
        self._assert_share(counts[:, 0] == 0, math.exp(-mean), "the displaced mode is dark")


class LocalDeviceContract(_SamplingContract):
    """For a simulator."""

    def run(self, device: Any, job: Job) -> Shots:
        return device.draw(job)

    def test_shots_depend_only_on_the_stream_and_their_place(self, device: Any, program: Program) -> None:
        whole = Job("whole", program, 200, stream=2**64 - 1)
        expected = self.counts(device, whole)
        pieces = [replace(whole, name=f"piece_{first}", first_shot=first, shots=50) for first in (150, 100, 50, 0)]
        with ThreadPoolExecutor(2) as pool:
            drawn = list(pool.map(lambda job: self.counts(device, job), pieces))
        assert np.array_equal(np.concatenate(drawn[::-1]), expected), "the shots depend on how the jobs are cut"
        assert not np.array_equal(self.counts(device, replace(whole, stream=3)), expected), "Job.stream is ignored"

    def test_the_seed_is_part_of_the_identity(self, settings: DeviceSettings) -> None:
        first, second = (settings.build(seed).profile().identity for seed in (1, 2))
        assert first != second, "every seed would give the same shots"

    def test_the_device_can_be_sent_to_a_worker(self, device: Any, program: Program) -> None:
        job = replace(self.job(program), shots=50)
        expected = self.counts(device, job)
        assert np.array_equal(self.counts(pickle.loads(pickle.dumps(device)), job), expected), "a copy draws others"


class RemoteDeviceContract(_SamplingContract):
    """For a machine with jobs of its own. The suite submits up to eight jobs, so aim it at a stand-in first.

    Attributes:
        deadline: The seconds that a job may take.
    """

    deadline: ClassVar[float] = 300.0

    def operate(self) -> None:
        """Called between polls. Override it if the test itself must play the machine's part."""

    def finish(self, device: Any, job_id: str) -> JobStatus:
        started = time.monotonic()
        while (status := device.poll(job_id)).state == "waiting":
            waited = time.monotonic() - started
            assert waited < self.deadline, f"job {job_id} is still waiting"
            self.operate()
            time.sleep(min(0.01 + waited / 10, 5))
        return status

    def complete(self, device: Any, job_id: str) -> None:
        status = self.finish(device, job_id)
        assert status.state == "complete", f"job {job_id} is {status.state}: {status.detail}"

    def run(self, device: Any, job: Job) -> Shots:
        job_id = device.submit(job)
        self.complete(device, job_id)
        return device.fetch(job, job_id)

    def test_asking_submits_nothing(self, device: Any, program: Program) -> None:
        before = sorted(device.list_jobs().jobs)
        device.profile()
        device.require_online()
        device.check(program, self.shots)
        assert sorted(device.list_jobs().jobs) == before, "a job was submitted unasked"

    def test_a_job_outlives_its_runner(self, settings: DeviceSettings, device: Any, program: Program) -> None:
        job = self.job(program)
        job_id, successor = device.submit(job), settings.build(0)
        assert isinstance(job_id, str) and isinstance(successor, RemoteDevice), "a job's id must be text"
        listed = [found for name, found in successor.list_jobs().jobs if name == job.name]
        assert listed == [job_id], "the job is not listed once by its name, so after a crash it would be bought again"
        self.complete(successor, job_id)
        first = successor.fetch(job, job_id).to_dense()
        assert (job.name, job_id) in successor.list_jobs().jobs, "a finished job has left the list"
        successor.cancel(job_id)
        assert successor.poll(job_id).state == "complete", "cancelling a complete job must leave it complete"
        assert np.array_equal(device.fetch(job, job_id).to_dense(), first), "a second fetch gives other shots"

    def test_each_job_has_shots_of_its_own(self, device: Any, program: Program) -> None:
        first = self.job(program)
        second = replace(self.job(program), first_shot=first.shots)
        assert not np.array_equal(self.counts(device, first), self.counts(device, second)), "two jobs share their shots"

    def test_a_cancelled_job_ends(self, device: Any, program: Program) -> None:
        job_id = device.submit(self.job(program))
        device.cancel(job_id)
        assert self.finish(device, job_id).state in ("cancelled", "complete"), "a failed job would be sent again"

    def test_an_unknown_job_is_an_error(self, device: Any) -> None:
        try:
            status = device.poll("gbs_no_such_job")
        except DeviceError as error:
            assert not any(secret in str(error) for secret in self.secrets), "an error holds a secret"
        else:
            raise AssertionError(f"an unknown job is called {status.state}. Raise DeviceError, so that none is resent")
