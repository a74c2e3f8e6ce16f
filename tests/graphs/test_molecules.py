import csv
import gzip

import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds import MurckoScaffold

from gbs_runner.errors import InputError
from gbs_runner.graphs.convert import as_graph
from gbs_runner.graphs.load import load_dataset
from gbs_runner.graphs.molecules import scaffolds, to_molecule

BONDS = {"SINGLE": "1", "DOUBLE": "2", "TRIPLE": "3", "AROMATIC": "ar", "DATIVE": "dative"}


def described(graph):
    bonds = dict(zip(map(tuple, graph.edges.tolist()), graph.edge_labels.tolist(), strict=True))
    return graph.node_labels.tolist(), bonds


def atom_by_atom(molecule):
    molecule = Chem.RemoveAllHs(molecule)
    charges = {0: "", 1: "+", -1: "-"}
    atoms = [a.GetSymbol() + charges.get(a.GetFormalCharge(), f"{a.GetFormalCharge():+d}") for a in molecule.GetAtoms()]
    ends = [(sorted((b.GetBeginAtomIdx(), b.GetEndAtomIdx())), b.GetBondType().name) for b in molecule.GetBonds()]
    return atoms, {tuple(pair): BONDS[kind] for pair, kind in ends}


@pytest.mark.parametrize(("name", "label", "rejected"), [("BBBP", None, 11), ("clintox", "ct_tox", 4)])
def test_real_tables_agree_with_plain_rdkit(name, label, rejected, shared_data, capfd):
    path = shared_data / "formats" / f"{name}.csv"
    data = load_dataset(path, label=label)
    assert capfd.readouterr().err == ""
    rows = list(csv.DictReader(path.read_text().splitlines()))
    molecules = [Chem.MolFromSmiles(row["smiles"]) for row in rows]
    assert len(data.excluded) == rejected
    assert [item.place for item in data.excluded] == [f"line {n}" for n, m in enumerate(molecules, 2) if m is None]
    assert [described(graph) for graph in data.graphs] == [atom_by_atom(m) for m in molecules if m]
    assert data.labels.tolist() == [int(row[data.label_name]) for row, m in zip(rows, molecules, strict=True) if m]


def test_a_real_sdf_agrees_with_plain_rdkit(shared_data):
    path = shared_data / "formats" / "logBB.sdf"
    data, molecules = load_dataset(path, label="logBB"), list(Chem.SDMolSupplier(str(path)))
    assert [described(graph) for graph in data.graphs] == [atom_by_atom(molecule) for molecule in molecules]
    assert data.labels.tolist() == [float(molecule.GetProp("logBB")) for molecule in molecules]
    with pytest.raises(InputError, match="'logBB', 'logBB_class', 'HAC'"):
        load_dataset(path)


@pytest.mark.parametrize("smiles", ["c1cc[nH]c1C(=O)[O-].[Ca+2]", "[2H]OC#N", "N->[Pt]", "*C", "[Na+]", "C" * 401])
def test_smiles_sdf_and_mol_give_one_graph(smiles, write):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    Chem.Kekulize(molecule, clearAromaticFlags=True)
    molecule.AddConformer(Chem.Conformer(molecule.GetNumAtoms()))  # or RDKit would take seconds to draw it
    before = molecule.ToBinary()
    graphs = [
        as_graph(molecule),
        *load_dataset(write("a.smi", smiles)).graphs,
        *load_dataset(write("a.sdf", Chem.MolToMolBlock(molecule))).graphs,
    ]
    assert [described(graph) for graph in graphs] == [atom_by_atom(Chem.MolFromSmiles(smiles))] * 3
    assert molecule.ToBinary() == before


@pytest.mark.parametrize(
    "header", ["Name,SMILES,logp\n", "SMILES,version 2,\nname,smiles,logp\n", "name,structure,logp\n", ""]
)
def test_tables_as_people_save_them(header, saved, write):
    data = load_dataset(write("a.csv", saved(header + "ethanol,CCO,-0.3\nacetic acid,CC(=O)O,1\nwater,O,2.5\n")))
    assert [(graph.name, graph.nodes) for graph in data.graphs] == [("ethanol", 3), ("acetic acid", 4), ("water", 1)]
    assert (data.labels.tolist(), data.excluded) == ([-0.3, 1, 2.5], [])


def test_every_bad_row_is_named(write):
    text = "smiles,y\nC1CC,1\nCC O,1\n,0\nCCO,NA\n[H][H],1\nCCC,0\n"
    path = write("a.csv.gz", gzip.compress(text.encode()))
    data = load_dataset(path)
    assert {item.place: item.reason for item in data.excluded} == {
        "line 2": "not a valid molecule",
        "line 3": "not a valid molecule",
        "line 4": "no SMILES",
        "line 5": "no label",
        "line 6": "no nodes",
    }
    assert "unclosed ring" in data.excluded[0].detail
    assert (len(data), len(load_dataset(path, labelled=False))) == (1, 2)


def test_a_broken_sdf_record_costs_only_itself(write):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    records = [block, "bad" + block.replace("  3  2", "  9  2"), "\n\nlast" + block]
    data = load_dataset(write("a.sdf", "".join(f"{text}> <y>\n{y}\n\n$$$$\n" for y, text in enumerate(records))))
    assert ([graph.name for graph in data.graphs], data.labels.tolist()) == (["molecule 1", "last"], [0, 2])
    assert [(item.name, item.place) for item in data.excluded] == [("bad", "molecule 2, line 15")]
    assert "Atom line" in data.excluded[0].detail


def test_distinct_whole_numbers_in_a_smi_file_are_names(write):
    assert load_dataset(write("a.smi", "CCO 702\nCCC 6334\nCO 887\n")).labels is None
    assert load_dataset(write("a.smi", "CCO 1\nCCC 0\nCO 1\n")).labels.tolist() == [1, 0, 1]


def test_smi_names_run_to_the_end_of_the_line(write):
    data = load_dataset(write("a.smi", "CC(=O)O acetic acid\nOCCO 1,2-ethanediol\n"))
    assert ([graph.name for graph in data.graphs], data.labels) == (["acetic acid", "1,2-ethanediol"], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles,a,b\nCC,1,0\nCCC,0,1\n", "several columns that could be the label: 'a', 'b'"),
        ("smiles_a,smiles_b\nCCO,CCN\n", "several columns of SMILES"),
        ("smiles,y\nCC,1\nCCC,0,5\nCCO,1\n", "line 3 has 3 values"),
        ('smiles,y\nCC,"1\nCCC,0\nCCO,1\n', "line 2: a quote opens"),
        ("smiles,y\nCC,é\n".encode("cp1252"), "line 2.*UTF-8"),
    ],
)
def test_unclear_tables_are_refused(text, message, write):
    with pytest.raises(InputError, match=message):
        load_dataset(write("a.csv", text))


def test_groups_and_split_follow_their_rows(write):
    path = write(
        "a.csv",
        "smiles,y,scaffold,part\nC(,0,x,test\nCC,1,c1,Train\nCCC,0,C1,TEST\nCO,1,c1,train\nCN,1,,test\nCF,1,,test\n",
    )
    data = load_dataset(path, group="scaffold", split="part")
    assert data.split.tolist() == ["train", "test", "train", "test", "test"]
    assert data.groups.tolist()[:3] == ["c1", "C1", "c1"]
    assert len(set(data.groups.tolist())) == 4  # each empty cell is a group of its own
    assert [item.reason for item in data.excluded] == ["not a valid molecule"]


AWKWARD = [
    "c1cc[nH]c1C(=O)[O-].[Ca+2]",
    "[CH3]",
    "N->[Pt](Cl)Cl",
    "CC=C1N=C(c2ccccc2)OC1=O",
    "C[N+](C)(C)Cc1ccccn1",
    "*C",
]


@pytest.mark.parametrize("smiles", AWKWARD)
def test_a_graph_gives_back_its_molecule_in_the_order_of_its_nodes(smiles):
    original = Chem.MolFromSmiles(smiles)
    graph = as_graph(Chem.AddHs(original))
    expected = [[atom.GetTotalNumHs(), atom.IsInRing(), atom.GetIsAromatic()] for atom in original.GetAtoms()]
    assert graph.atoms.tolist() == as_graph(smiles).atoms.tolist() == expected
    assert Chem.CanonSmiles(graph.smiles) == Chem.MolToSmiles(to_molecule(graph)) == Chem.MolToSmiles(original)
    assert atom_by_atom(to_molecule(graph)) == described(graph)
    assert scaffolds([graph]) == [MurckoScaffold.MurckoScaffoldSmiles(mol=original)]


def test_atoms_follow_their_nodes_through_the_filters():
    (graph,) = load_dataset(["[Na+].[O-]c1ccccc1"], drop_isolated=True).graphs
    assert Chem.MolToSmiles(to_molecule(graph)) == "[O-]c1ccccc1"
    with pytest.raises(InputError, match="graph is not a molecule"):
        to_molecule(as_graph([[0]]))
