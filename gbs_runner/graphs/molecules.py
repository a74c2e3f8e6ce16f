"""Graphs from RDKit molecules: heavy atoms labelled by element and charge, bonds labelled by type."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
lazy from rdkit.Chem.Scaffolds import MurckoScaffold

from gbs_runner.errors import InputError, missing_extra
from gbs_runner.graphs.graph import Graph

try:
    from rdkit import Chem, rdBase
except ImportError:
    raise missing_extra("Reading molecules", "molecules") from None

MAX_ATOMS = 5_000
_DENSE_ATOMS = 400  # up to here RDKit's whole bond matrix is cheaper than a Python call for each bond

# The steps that decide whether a molecule is valid and which bonds are aromatic. The others, and the stereo
# perception that RDKit's parsers add, leave the graph as it is.
_STEPS = Chem.SanitizeFlags.SANITIZE_ALL ^ (
    Chem.SanitizeFlags.SANITIZE_SETCONJUGATION
    | Chem.SanitizeFlags.SANITIZE_SETHYBRIDIZATION
    | Chem.SanitizeFlags.SANITIZE_CLEANUPCHIRALITY
    | Chem.SanitizeFlags.SANITIZE_CLEANUPATROPISOMERS
)
_SMILES: Any = Chem.SmilesParserParams()
_SMILES.sanitize = _SMILES.removeHs = False
_SMILES.parseName = False  # or "CC O" would be ethane, named O

# Indexed by twice the bond order. Bonds without an order take the two unused places.
_OTHER, _DATIVE = 0, 1
_BOND_LABELS = ("other", "dative", "1", "ar", "2", "2.5", "3", "3.5", "4", "4.5", "5", "5.5", "6")
_BOND_TYPES = {
    **{"1": "SINGLE", "2": "DOUBLE", "3": "TRIPLE", "4": "QUADRUPLE", "5": "QUINTUPLE", "6": "HEXTUPLE"},
    **{"ar": "AROMATIC", "dative": "DATIVE"},
}
_DONORS = ("O", "N", "S", "P", "Se", "As", "F", "Cl", "Br", "I", "C")  # of a dative bond, the likeliest first
_ATOM_LABEL = re.compile(r"(\*|[A-Za-z]+)(?:([-+])(\d*))?")


class MoleculeError(InputError):
    """RDKit rejects a molecule. The message is its reason."""


def from_smiles(smiles: str, name: str) -> Graph:
    """The graph of a SMILES, which may have CXSMILES extensions."""
    if not smiles.isascii():  # RDKit would drop such characters at either end, and with them a mistyped atom
        raise MoleculeError("the SMILES has characters that are not ASCII")
    if len(smiles) > 20 * MAX_ATOMS:
        raise MoleculeError(f"the SMILES has {len(smiles):,} characters, and the limit is {20 * MAX_ATOMS:,}")
    if not smiles.isprintable():  # RDKit would stop at a line end
        raise MoleculeError("the SMILES has a line end or another control character")
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, _SMILES)
        if molecule is None:
            with rdBase.CaptureErrorLog() as log:
                Chem.MolFromSmiles(smiles, _SMILES)
            raise MoleculeError(_first_message(log, "not valid SMILES"))
        return _graph(molecule, name, smiles)


def from_block(block: bytes, name: str) -> Graph:
    """The graph of one SDF record."""
    with rdBase.BlockLogs():
        molecule = Chem.MolFromMolBlock(block, sanitize=False, removeHs=False)
        if molecule is None:
            with rdBase.CaptureErrorLog() as log:  # only the supplier logs its reason as an error
                supplier = Chem.SDMolSupplier()
                supplier.SetData(block + b"\n$$$$\n", sanitize=False)
                next(supplier, None)
            raise MoleculeError(_first_message(log, "not a valid molecule block"))
        return _graph(molecule, name)


def from_molecule(molecule: Any, name: str) -> Graph:
    """The graph of a caller's molecule, which stays unchanged."""
    title = molecule.GetProp("_Name").strip() if molecule.HasProp("_Name") else ""
    with rdBase.BlockLogs():
        return _graph(Chem.Mol(molecule), title or name)


def _first_message(log: Any, default: str) -> str:
    try:
        line = log.messages.strip().partition("\n")[0]
    except UnicodeDecodeError:  # RDKit quotes a slice of bytes, which may cut a character in two
        return default
    return re.sub(r"^\[[\d:]+\] (ERROR: )?", "", line)[:200] or default


def _graph(molecule: Any, name: str, smiles: str | None = None) -> Graph:
    """Sanitise the molecule in place, and take its graph."""
    if molecule.GetNumAtoms() > MAX_ATOMS:
        raise MoleculeError(f"it has {molecule.GetNumAtoms():,} atoms, and the limit is {MAX_ATOMS:,}")
    try:
        Chem.SanitizeMol(molecule, _STEPS)
    except (ValueError, RuntimeError) as error:
        raise MoleculeError(" ".join(str(error).split())[:200]) from None
    labels, properties = [], list[int]()
    for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())):
        if (element := atom.GetAtomicNum()) != 1:
            labels.append(_atom_label(element, atom.GetFormalCharge()))
            properties += min(atom.GetTotalNumHs(True), 127), atom.IsInRing(), atom.GetIsAromatic()
    size = len(labels)
    if size < molecule.GetNumAtoms():
        smiles = smiles or Chem.MolToSmiles(Chem.RemoveHs(molecule, sanitize=False), canonical=False)
        molecule = Chem.RemoveAllHs(molecule, sanitize=False)
    cells, orders = _bonds(molecule, size)
    edges = np.empty((len(cells), 2), np.int32)
    edges[:, 0], edges[:, 1] = np.divmod(cells, max(size, 1))
    return Graph(
        size,
        edges,
        np.ones(len(edges)),
        name,
        np.array(labels, np.str_),
        np.array([_BOND_LABELS[int(2 * order)] for order in orders.tolist()], np.str_),
        atoms=np.array(properties, np.int8).reshape(size, 3),
        smiles=smiles or Chem.MolToSmiles(molecule, canonical=False),
    )


@cache
def _atom_label(element: int, charge: int) -> str:
    symbol = Chem.GetPeriodicTable().GetElementSymbol(element)
    return symbol + ("" if not charge else f"{charge:+d}" if abs(charge) > 1 else "+" if charge > 0 else "-")


def _bonds(molecule: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the bonds stand in the upper half of the flattened bond matrix, ascending, and their orders."""
    if 0 < size <= _DENSE_ATOMS:
        try:
            matrix = Chem.GetAdjacencyMatrix(molecule, True, 0, True).ravel()
        except RuntimeError:  # a bond type that has no order
            matrix = np.zeros(0)
        cells = (matrix != 0).nonzero()[0]
        if len(cells) == 2 * molecule.GetNumBonds():  # dative and zero-order bonds leave holes
            cells = cells[cells // size < cells % size]
            return cells, matrix[cells]
    places, orders = [], []
    for bond in molecule.GetBonds():
        low, high = sorted((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
        places.append(low * size + high)
        kind = bond.GetBondType().name
        if kind.startswith("DATIVE"):
            orders.append(_DATIVE / 2)
        else:
            orders.append(_OTHER if kind in ("OTHER", "THREECENTER") else bond.GetBondTypeAsDouble())
    order = np.argsort(places)
    return np.array(places, np.intp)[order], np.array(orders, np.float64)[order]


def to_molecule(graph: Graph) -> Any:
    """The RDKit molecule whose atom i is node i. Like the graph, it has no stereochemistry and no isotopes."""
    if graph.atoms is None or graph.node_labels is None or graph.edge_labels is None:
        raise InputError(f"{graph.name} is not a molecule. Read molecules from SMILES or SDF, or pass RDKit's.")
    molecule, ranks = Chem.RWMol(), []
    for label, properties in zip(graph.node_labels.tolist(), graph.atoms.tolist(), strict=True):
        atom, rank = _atom(label, *properties)
        molecule.AddAtom(atom)
        ranks.append(rank)
    for (first, second), label in zip(graph.edges.tolist(), graph.edge_labels.tolist(), strict=True):
        if label == "dative" and ranks[second] < ranks[first]:
            first, second = second, first
        molecule.AddBond(first, second, Chem.BondType.names[_BOND_TYPES.get(label, "UNSPECIFIED")])
    molecule.UpdatePropertyCache(strict=False)
    for index, hydrogens in enumerate(graph.atoms[:, 0].tolist()):
        if (atom := molecule.GetAtomWithIdx(index)).GetTotalNumHs() != hydrogens:  # a radical, say
            atom.SetNumExplicitHs(hydrogens)
            atom.SetNoImplicit(True)
    with rdBase.BlockLogs():
        # Dropping edges by label can leave aromatic atoms outside a ring. Such a molecule keeps the flags it has.
        if Chem.SanitizeMol(checked := molecule.GetMol(), catchErrors=True) == Chem.SanitizeFlags.SANITIZE_NONE:
            return checked
    molecule.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(molecule)
    return molecule.GetMol()


@cache
def _atom(label: str, hydrogens: int, _in_ring: int, aromatic: int) -> tuple[Any, int]:
    """An atom to copy, and its rank as a donor."""
    symbol, sign, size = _ATOM_LABEL.findall(label)[0]
    atom = Chem.Atom(0 if symbol == "*" else symbol)
    atom.SetFormalCharge(int(sign + (size or "1")) if sign else 0)
    if sign or (aromatic and hydrogens and symbol != "C"):  # the others must gain hydrogens when a scaffold cuts a bond
        atom.SetNumExplicitHs(hydrogens)
        atom.SetNoImplicit(True)
    atom.SetIsAromatic(bool(aromatic))
    return atom, (*_DONORS, symbol).index(symbol)


def scaffolds(graphs: Sequence[Graph]) -> list[str]:
    """Each molecule's Bemis-Murcko scaffold as a canonical SMILES, or "" if it has no ring."""
    with rdBase.BlockLogs():
        return [MurckoScaffold.MurckoScaffoldSmiles(mol=to_molecule(graph)) for graph in graphs]
