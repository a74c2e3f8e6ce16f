"""Every row and column of an edge list is used or named. Where two readings fit, the user is asked."""

import re

import pytest

from gbs_runner.errors import InputError
from gbs_runner.graphs.load import load_dataset


def edges(data):
    """Each graph as a set such as {"a-b", "b-c"}."""
    return [{"-".join(sorted(graph.node_names[end] for end in edge)) for edge in graph.edges} for graph in data.graphs]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hub,gate\ngate,7\n7,8\n8,9\n", "gate-hub 7-gate 7-8 8-9"),
        ("left,right\n7,8\n8,9\n9,7\n", "7-8 8-9 7-9"),
        ("from,to\n007,7\n7,07\n07,1e3\n1e3,1000\n", "007-7 07-7 07-1e3 1000-1e3"),
        ("from,to\n1.10,1.1\n", "1.1-1.10"),
        ("from,to\n99999999999999999998,99999999999999999999\n", "99999999999999999998-99999999999999999999"),
        ("from,to\nNA,US\n#1,NA\n", "NA-US #1-NA"),
        ("eve #rain\n#rain #sun\n#sun eve\n", "#rain-eve #rain-#sun #sun-eve"),
        ("# Nodes: 3\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t5\n", "0-1 1-2 2-5"),
        ("4\n0 1\n1 2\n2 3\n", "0-1 1-2 2-3"),
        ("1 2\n0 1\n2 0\n", "1-2 0-1 0-2"),
        ("3 4\n1 2\n2 3\n4 1\n", "3-4 1-2 2-3 1-4"),
        ("id,u,v\n1,20,21\n2,21,22\n", "20-21 21-22"),
        ('"source","tar\nget"\na,b\n', "a-b"),
        ("\n% bip unweighted\n% 2 2 2\n1 1\n2\t1\n", "left 1-right 1|left 2-right 1"),
    ],
)
def test_rows_that_leave_no_doubt(text, expected, write):
    assert edges(load_dataset(write("a.txt", text))) == [set(expected.split("|" if "|" in expected else " "))]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("hub,gate\nup,down\n1,2\n2,3\n3,4\n", {"header": False}, ["gate-hub down-up 1-2 2-3 3-4"]),
        ("4 3\n1 2\n2 3\n3 4\n", {"header": True}, ["1-2 2-3 3-4"]),
        ("4 3\n1 2\n2 3\n3 1\n", {"header": False}, ["3-4 1-2 2-3 1-3"]),
        ("#a b\nb c\nc d\n", {"comments": False}, ["#a-b b-c c-d"]),
        ("1 2\n#2 3\n3 4\n4 1\n", {"comments": True}, ["1-2 3-4 1-4"]),
        ("source,target\na,b\n# b,c\n", {"comments": True}, ["a-b"]),
        ("a,b;c\nc,d;a,b\n", {"separator": ";", "header": False}, ["a,b-c a,b-c,d"]),
        ("1 pp 2\n2 pp 3\n3 pd 1\n", {"format": "sif"}, ["1-2 2-3 1-3"]),
        ("1,7,8\n2,8,9\n3,9,6\n4,6,7\n", {"ends": ["column 2", "column 3"]}, ["7-8 8-9 6-9 6-7"]),
        ("a b 1\nb c\nc d 2\nd a 2\n", {"ends": ["column 1", "column 2"]}, ["a-b b-c c-d a-d"]),
        ("user,movie\n1,2\n2,2\n2,1\n", {"ends": ["user", "movie"]}, ["1-2 2-2"]),
        ("from,to,linked\na,b,yes\na,c,no\nc,d,yes\n", {"weight": "linked"}, ["a-b c-d"]),
        ("from,to,label\na,b,1\na,c,0\nc,d,1\ne,f,1\n", {"edge_label": "label"}, ["a-b a-c c-d e-f"]),
        ("from,to,count\na,b,3\na,c,0\nc,d,1\ne,f,1\n", {"ignore": ["count"]}, ["a-b a-c c-d e-f"]),
        ("from,to,patient\n0,1,p\n1,2,p\n0,1,q\n", {"graph": "patient"}, ["0-1 1-2", "0-1"]),
        ("0,1,p\n1,2,p\n0,1,q\n1,3,q\n", {"graph": "column 3"}, ["0-1 1-2", "0-1 1-3"]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(text, options, expected, write):
    path = write("a.txt", text)
    with pytest.raises(InputError, match=rf"a\.txt.*`{next(iter(options))}\b"):
        load_dataset(path)
    assert edges(load_dataset(path, **options)) == [set(own.split()) for own in expected]


def test_the_first_row_is_judged_by_the_whole_file(write):
    text = "hub,gate\n" + "".join(f"{node},{node + 1}\n" for node in range(99)) + "99,hub\n"
    with pytest.raises(InputError, match="'hub' in the first row is also a node"):
        load_dataset(write("a.csv", text))


@pytest.mark.parametrize("classes", ["no no yes yes", "0 0 1 1", "no _ yes _", "no No yes yes"])
def test_a_class_on_every_edge_is_the_graphs_and_never_the_edges(classes, write):
    rows = map("{},{}\n".format, ["9,0,1", "9,1,2", "3,0,1", "3,1,2"], classes.replace("_", "").split(" "), strict=True)
    data = load_dataset(write("a.csv", "network,source,target,label\n" + "".join(rows)))
    assert [(graph.name, graph.edge_labels) for graph in data.graphs] == [("9", None), ("3", None)]
    assert [str(label).lower() for label in data.labels] == classes.split()[::2]


def test_a_class_on_every_edge_of_a_folders_files_is_asked_about(write):
    for name in "ab":
        path = write(f"set/{name}.csv", f"source,target,label\n1,2,{name}\n2,3,{name}\n")
    with pytest.raises(InputError, match="`label: label`"):
        load_dataset(path.parent)
    data = load_dataset(path.parent, label="label")
    assert (data.labels.tolist(), data.graphs[0].edge_labels) == (["a", "b"], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph,from,to\nga,1,2\nGA,2,3\n", "line 3: is 'GA' the same as 'ga'"),
        ("from,to\n1,2\n2,3\nTotal,5\n", "line 4 has 'Total'"),
        ("% bip\n\t1\n1\t2\n2\t2\n", "line 2 has ''"),
        ("% bip\n1 1\n1 2\nNaN 3\n", "numbers, unlike 'NaN 3'"),
        ('a\t"\t1\n"\tb\t2\nb\tc\t3\n', "line 1: a quote opens"),
        ("1 2 {}\n2 3 {'weight': print(1)}\n", "line 2"),
    ],
)
def test_damaged_rows_are_named(text, message, write):
    with pytest.raises(InputError, match=message):
        load_dataset(write("a.txt", text))


def test_what_is_not_used_is_listed(write):
    path = write("a.csv", "Calls in May\n# by hand\nfrom,to,day,weight\na,b,Mon,2\nb,c,Tue,3\n")
    notes = " ".join(load_dataset(path).notes)
    for part in ("Line 1 .* title", "Line 2 .* comment", "not used: 'day'", "`weight: weight`"):
        assert re.search(part, notes)


def test_the_shortest_path_is_no_line_of_counts(write):
    assert edges(load_dataset(write("a.edges", "1 2\n2 3\n"))) == [{"1-2", "2-3"}]


def test_a_graphs_nodes_have_the_order_that_they_would_have_alone(write):
    data = load_dataset(write("a.csv", "graph,from,to\nx,a,b\ny,b,c\ny,c,a\nz,10,9\n"))
    assert [graph.node_names for graph in data.graphs] == [("a", "b"), ("b", "c", "a"), ("9", "10")]
