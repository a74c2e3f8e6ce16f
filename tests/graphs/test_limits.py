"""Files that would take all memory, or run code, are refused."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

UNDER_A_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from gbs_runner.errors import InputError
from gbs_runner.graphs.load import load_dataset
messages = []
for path in sys.argv[1:]:
    try:
        messages.append(repr(load_dataset(path)))
    except InputError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def npz(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_bombs_are_refused_under_a_memory_cap(write):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    laughs = f'<!DOCTYPE graphml [<!ENTITY e0 "ha">{entities}]><graphml>&e10;</graphml>'
    csr = {"format": "csr", "data": [1.0], "indptr": [0, 1, 1]}
    cases = {
        "a.csv.gz": (gzip.compress(b"1,2\n" * 2**20) * 1000, "unpacks to more than"),
        "a.zip": (zipped({"A_A.txt": b"1,2\n" * 10**7, "A_graph_indicator.txt": "1\n1\n"}), "unpacks to more than"),
        "b.zip": (zipped({"A_A.txt": "1,1\n", "A_graph_indicator.txt": "999999999\n"}), "in graph 999999999"),
        "a.npy": (header((10**6, 10**6)), "not a whole NumPy array"),
        "b.npy": (header((10**12, 0, 0)), "the limit is 2,000,000"),
        "a.npz": (zipped({"a.npy": header((10**6, 10**6))}), "not a whole NumPy array"),
        "b.npz": (npz(a=np.array([{}, {}])), "could run code"),
        "c.npz": (npz(format="coo", data=[1.0], row=[0], col=[0], shape=[10**11, 10**11]), "the limit is 1,000,000"),
        "d.npz": (npz(**csr, indices=[10**8], shape=[2, 2]), "not a valid sparse matrix"),
        "a.graphml": (laughs, "declares XML entities"),
        "b.graphml": (laughs.encode("utf-16"), "declares XML entities"),
        "a.gml": ("graph [ " + "a [ " * 10**4, "not valid GML"),
        "a.g6": ("~~~~~~~~", "is not graph6"),
        "a.csv": ("1," * 10**6, "a line of over"),
        "a.mtx": ("%%MatrixMarket matrix coordinate real general\n9 9 99999999999\n", "99,999,999,999 entries"),
        "b.mtx": ("%%MatrixMarket matrix coordinate real general\n99999999 99999999 0\n", "the limit is 1,000,000"),
        "a.net": ("*Vertices 99999999999", "the limit is 1,000,000"),
        "a.json": ("[" * 10**6, "not node-link JSON"),
        "a.xlsx": (zipped({"xl/worksheets/sheet1.xml": '<c r="A1"/><c r="XFD1048576"/>'}), "the limit is 50,000,000"),
        "a.pkl": ("", "could run code"),
    }
    paths = [write(name, content) for name, (content, _) in cases.items()]
    messages = json.loads(subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, *paths], timeout=120))
    for (_, expected), message in zip(cases.values(), messages, strict=True):
        assert expected in message
