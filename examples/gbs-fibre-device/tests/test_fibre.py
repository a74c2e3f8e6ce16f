import numpy as np
import pytest
from gbs_fibre_device import FibreSettings

from gbs_runner.devices.contract import LocalDeviceContract
from gbs_runner.devices.device import Job
from gbs_runner.devices.program import Program


class TestFibre(LocalDeviceContract):
    @pytest.fixture
    def settings(self):
        return FibreSettings(metres_per_mode=500)


def test_each_ten_decibels_keep_a_tenth_of_the_light():
    device = FibreSettings(metres_per_mode=1000, db_per_km=10, efficiency=0.5).build(0)
    coherent = Program(3, np.empty((0, 2), np.int32), np.empty(0), scale=0.0, displacement=2.0)
    means = device.draw(Job("laser", coherent, 100_000)).to_dense().mean(axis=0)
    assert means == pytest.approx([2, 0.2, 0.02], rel=0.1)
