import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.clicks import read_clicks
from gbs_runner.graphs.readers.delimited import TextTable

SEPARATORS = [",", ", ", ";", "\t", " "]
COUNTS = [[0, 1, 0, 0], [2, 0, 0, 12], [0, 0, 0, 0]]
ROWS = "0,1,0,0\n2,0,0,12\n0,0,0,0\n"
INDEXED = "".join(f"{index},{row}\n" for index, row in enumerate(ROWS.split()))


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "q0,q1,q2,q3\n" + ROWS,
        "a,b,c,d\n-,-,-,-\n" + ROWS,
        "0,1,2,3\n" + ROWS,
        ",0,1,2,3\n" + INDEXED,
        "Shot,a,b,c,d\n" + INDEXED,
    ],
)
def test_tables_as_people_save_them(text, saved, write):
    counts = read_clicks(write("a.csv", saved(text)))
    assert (counts.tolist(), counts.dtype) == (COUNTS, np.int32)


@given(
    arrays(np.int32, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 10**9 - 1)),
    st.sampled_from(SEPARATORS),
)
def test_digits_are_read_without_the_slow_path(counts, separator):
    values = TextTable("a", "\n".join(separator.join(map(str, row)) for row in counts), DatasetOptions()).numbers()
    assert (values.tolist(), values.dtype) == (counts.tolist(), np.int32)


def test_a_file_of_many_pieces(tmp_path):
    counts = np.random.default_rng(0).geometric(0.3, (60_000, 3)) - 1
    np.savetxt(tmp_path / "a.csv", counts, "%d", ",")
    assert np.array_equal(read_clicks(tmp_path / "a.csv"), counts)


def test_numbered_titles_order_the_modes(write):
    assert read_clicks(write("a.csv", "q1,q10,q2\n1,3,2\n")).tolist() == [[1, 2, 3]]


def test_numpy_files(tmp_path):
    np.savetxt(tmp_path / "a.txt.gz", COUNTS, header="four modes")
    np.save(tmp_path / "a.npy", np.array(COUNTS, float)[:, np.newaxis])
    np.savez(tmp_path / "a.npz", unitary=np.eye(4), samples=COUNTS)
    assert [read_clicks(path).tolist() for path in tmp_path.iterdir()] == [COUNTS] * 3


def test_hardware_files(shared_data):
    assert read_clicks(shared_data / "hardware/x8/samples_20shots.csv").shape == (20, 8)
    counts = read_clicks(shared_data / "hardware/borealis/QCS_SV_r0.653.csv.gz")
    assert (counts.sum(axis=1) % 2).mean() == pytest.approx(0.13, abs=0.005)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n0,1\n\n0,-1\n", "line 4: -1 is not a photon count"),
        ("0,1\n0,0.5\n", "line 2: 0.5 is not a photon count"),
        ("0,x\n0,1\n", "line 1: 'x' is not a number"),
        ("0,1\n0,1\n,1\n", "line 3: a number is missing"),
        ("0,1\n0,1\n0,1,2\n", "line 3 has 3 values"),
        ("0,1\n0,99999999999\n", "line 2: 99999999999"),
        ("".join(f"{shot},0\n" for shot in range(12)), "counts the rows"),
        ("a,b\n", "no shots"),
    ],
)
def test_bad_tables(text, message, write):
    with pytest.raises(InputError, match=message):
        read_clicks(write("a.csv", text))


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, 2.0**40])
def test_bad_arrays(value, tmp_path):
    np.save(tmp_path / "a.npy", [[0, 0], [value, 0]])
    with pytest.raises(InputError, match=r"entry \[1, 0\]"):
        read_clicks(tmp_path / "a.npy")


def test_the_names_of_nodes_order_the_modes(write):
    assert read_clicks(write("a.csv", "shot,q1,hub,q0\n1,1,2,3\n"), ["hub", "q1", "q0"]).tolist() == [[2, 1, 3]]
    assert read_clicks(write("a.csv", "30,10,20\n1,2,3\n"), ["10", "20", "30"]).tolist() == [[2, 3, 1]]
    assert read_clicks(write("a.csv", "1,0\n0,0\n"), ["0", "1"]).tolist() == [[1, 0], [0, 0]]
    with pytest.raises(InputError, match="each of the nodes 'hub', 'x'"):
        read_clicks(write("a.csv", "hub,y\n1,2\n"), ["hub", "x"])
