"""A state as a lab knows it. Strawberry Fields says what each description means."""

import numpy as np
import pytest
from scipy.stats import unitary_group

import gbs_runner as gbs
from gbs_runner.api.diagnosis import subject_of
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.errors import InputError

SQUEEZING = np.array([0.8, 0.6j, -0.5, 0])
UNITARY = unitary_group.rvs(4, random_state=1)
KEPT = np.array([0.9, 0.5, 0.7, 0.6])
HEADER = "name bench\nversion 1.0\n\n"


def in_strawberry_fields(*steps, modes=4):
    """The state that these operations prepare, and their script."""
    sf = strawberryfields()
    program = sf.Program(modes, name="bench")
    for name, parameters, places in steps:
        program.append(getattr(sf.ops, name)(*parameters), places)
    script = sf.io.to_blackbird(program).serialize() + f"MeasureFock() | {list(range(modes))}\n"
    state = sf.Engine("gaussian").run(program).state
    return state.cov(), state.means(), script


@pytest.fixture(scope="module")
def bench():
    return in_strawberry_fields(
        *(("Sgate", (abs(own), np.angle(own)), [mode]) for mode, own in enumerate(SQUEEZING)),
        ("Interferometer", (UNITARY,), [0, 1, 2, 3]),
        *(("LossChannel", (own,), [mode]) for mode, own in enumerate(KEPT)),
    )


def assert_state(expected, **description):
    for found, right in zip(subject_of(**description).state.moments(), expected, strict=False):
        np.testing.assert_allclose(found, right, atol=1e-7)


def test_the_three_descriptions_are_one_state(bench):
    assert_state(bench, squeezing=SQUEEZING, transfer=np.sqrt(KEPT)[:, None] * UNITARY)
    assert_state(bench, covariance=bench[0])
    assert_state(bench, blackbird=bench[2])


def test_plain_gates_are_replayed_as_strawberry_fields_runs_them():
    expected = in_strawberry_fields(
        ("S2gate", (0.5, 0.3), [0, 2]),
        ("Sgate", (0.4, 1.0), [1]),
        ("BSgate", (0.7, 0.2), [1, 0]),
        ("MZgate", (0.5, 1.1), [1, 2]),
        ("Rgate", (0.9,), [2]),
        ("Dgate", (0.3, 0.4), [0]),
        modes=3,
    )
    assert_state(expected, blackbird=expected[2])
    assert_state(expected, covariance=expected[0], means=expected[1])


def test_a_script_may_have_variables_and_measure_only_some_modes():
    script = HEADER + "float r = 1/2\nS2gate(r, 0) | [0, 2]  # for int i in 0:9\nMeasureThreshold() | 2"
    subject = subject_of(blackbird=script)
    assert (subject.names, subject.detector) == (["2"], "threshold")
    np.testing.assert_allclose(subject.state.moments()[0], np.cosh(1) * np.eye(2))


@pytest.mark.parametrize("detector", ["pnr", "threshold"])
def test_samples_of_a_circuit_pass_and_those_of_its_transpose_do_not(bench, detector):
    counts = gbs.sample_state(bench[0], 10_000, detector=detector, seed=1)
    report = gbs.diagnose(counts, squeezing=SQUEEZING, transfer=UNITARY, detector=detector)
    assert report["verdict"] == "consistent"
    np.testing.assert_allclose(report["transmissions"], KEPT, atol=0.06)
    assert gbs.diagnose(counts, squeezing=SQUEEZING, transfer=UNITARY.T, detector=detector)["verdict"] == "inconsistent"


def test_matrices_are_read_as_labs_save_them(bench, tmp_path):
    transfer, path = np.sqrt(KEPT)[:, None] * UNITARY, tmp_path / "transfer.csv"
    rows = [[f"{own.real:.12f}{own.imag:+.12f}i" for own in row] for row in transfer]
    for text in (
        "\n".join(map(",".join, rows)),
        "\ufeff# transfer matrix\r\n" + "\r\n\r\n".join(map(";".join, rows)),
        "\n".join(map("\t".join, rows)).replace("+", " + "),
    ):
        path.write_text(text, encoding="utf-8")
        assert_state(bench, squeezing=SQUEEZING, transfer=path)
    np.savetxt(path, transfer, delimiter=",")
    assert_state(bench, squeezing=SQUEEZING, transfer=path)
    np.savez(path := tmp_path / "circuit.npz", transfer=transfer, squeezing=SQUEEZING)
    assert_state(bench, squeezing=path, transfer=path)


def test_decimal_commas_are_not_taken_for_separators(tmp_path):
    (tmp_path / "r.csv").write_text("0,5;0,25\n")
    with pytest.raises(InputError, match="decimal points"):
        subject_of(squeezing=tmp_path / "r.csv")


def test_a_covariance_that_was_printed_with_few_digits_is_taken():
    pure = in_strawberry_fields(("S2gate", (1.0,), [0, 1]), modes=2)[0]
    np.testing.assert_allclose(subject_of(covariance=pure.round(3)).state.moments()[0], pure, atol=3e-3)


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ({"covariance": np.eye(4) / 2}, "ħ = 2"),
        ({"covariance": np.eye(3)}, r"shape \(3, 3\)"),
        ({"covariance": [[2, 1], [0, 2]]}, "not symmetric"),
        ({"covariance": np.eye(4), "means": [1]}, "1 means for 2 modes"),
        ({"covariance": "absent.csv"}, "absent.csv"),
        ({"squeezing": [8.0]}, "decibels"),
        ({"squeezing": np.ones(2000)}, "at most 1,000"),
        ({"squeezing": [1, 1], "transfer": np.ones((2, 2))}, "would amplify"),
        ({"squeezing": [1, 1], "transfer": np.eye(3)}, "2 squeezers"),
        ({"blackbird": HEADER + "Sgate(1) | 0\n"}, "needs one kind of measurement"),
        ({"blackbird": HEADER + "Sgate(1) | 0\nMeasureHomodyne(0) | 0\n"}, "needs one kind of measurement"),
        ({"blackbird": HEADER + "MeasureFock() | 0\nSgate(1) | 0\n"}, "after its measurement"),
        ({"blackbird": HEADER + "Sgate(900) | 0\nMeasureFock() | 0\n"}, "which is the limit"),
        ({"blackbird": HEADER + "MeasureFock() | 999999999\n"}, "at most 1,000"),
        ({"blackbird": HEADER + "Vac | 99999\nMeasureFock() | 0\n"}, "over 150 modes"),
        ({"blackbird": HEADER + "Kgate(1) | 0\nMeasureFock() | 0\n"}, "Kgate"),
        ({"blackbird": HEADER + "Sgate(1 | 0\nMeasureFock() | 0\n"}, "syntax error.*Line 4"),
        ({"blackbird": HEADER + "MeasureFock(select=1) | 0\n"}, "post-selected"),
        ({"blackbird": HEADER + 'include "other.xbb"\nMeasureFock() | 0\n'}, "Line 4 has an include"),
        ({"blackbird": HEADER + "for int i in 0:999999999\n    Vac | i\n"}, "Line 4 has a loop"),
        ({"blackbird": HEADER + "Sgate({r}) | 0\nMeasureFock() | 0\n"}, "free parameter"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_description_is_refused_with_its_cause(description, message):
    with pytest.raises(InputError, match=message):
        subject_of(**description)
