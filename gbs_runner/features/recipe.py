"""The one recipe of labelled features. docs/features.md says what each part is worth."""

from gbs_runner.features.colourings import Colouring

EMBEDDING = {"scale": "edges", "edge_strength": 0.36, "fraction": 0.95}
SHOTS = 100_000
CLUSTER_NODES = 6

MOLECULE_COLOURINGS = (
    Colouring("polarity", ("polarity",), chemical=True),
    Colouring("element", ("label",), chemical=True),
    Colouring("atom", ("label", "degree", "hydrogens", "ring", "aromatic"), chemical=True),
)
GRAPH_COLOURINGS = (
    Colouring("shape", (), bonds=False),
    Colouring("label", ("label",)),
    Colouring("degree", ("label", "degree")),
    Colouring("surroundings", ("label", "surroundings")),
)

# Each band of cluster sizes, by its smallest.
BANDS = {"nodes": 1, "small": 2, "large": 4}

# The kernels' weights, before they are scaled to add up to 1. Every colouring and band has a min-max kernel, and those
# share a weight of 1. Many properties are nearly sums over atoms and bonds, so two bands also have a linear kernel.
LINEAR_WEIGHTS = {"nodes": 2.0, "small": 0.3}
ATTRIBUTES_WEIGHT = 1.0

ATTRIBUTE_WAVES = 256
ATTRIBUTE_FREQUENCIES = (0.5, 1.0, 2.0, 4.0)
