"""A verdict on samples, and whether two graphs differ."""

from os import PathLike
from pathlib import Path
from typing import Any

from gbs_runner.errors import InputError
lazy from gbs_runner.api.one_graph import with_node_weights
lazy from gbs_runner.config.arguments import checked
lazy from gbs_runner.embedding import EmbeddingSettings
lazy from gbs_runner.graphs.convert import as_graph
lazy from gbs_runner.lab import distinguish as comparing
lazy from gbs_runner.lab.diagnosis import states
lazy from gbs_runner.lab.diagnosis.samples import Options, diagnose_samples
lazy from gbs_runner.report.diagnosis import require_writable, write_diagnosis


def diagnose(
    samples: Any,
    graph: Any = None,
    *,
    scale: float | None = None,
    mean_photons: float | None = None,
    displacement: Any = None,
    node_weights: Any = None,
    squeezing: Any = None,
    transfer: Any = None,
    covariance: Any = None,
    means: Any = None,
    blackbird: str | PathLike | None = None,
    detector: str | None = None,
    max_count: int | None = None,
    dark_counts: Any = 0.0,
    level: float = 0.01,
    seed: int = 0,
    output: str | PathLike | None = None,
) -> dict[str, Any]:
    """Test whether samples came from a state, allowing each mode its own loss and dark counts.

    Give the state in one way: as `graph`, `squeezing`, `covariance` or `blackbird`. Any array may be a file's path.

    Args:
        samples: Counts or clicks of shape (shots, modes).
        graph: As in `sample`, with `scale` or `mean_photons`, and perhaps `displacement` and `node_weights`.
        squeezing: The r of each input, or r e^(iφ).
        transfer: The amplitudes from the inputs to the detectors, of shape (modes, inputs). It may hold known loss.
        covariance: In xxpp order, at ħ = 2.
        means: Of the quadratures, with `covariance` or `squeezing`.
        blackbird: A script's path or text.
        detector: "pnr" or "threshold". By default a script's measurement decides, and otherwise it is "pnr".
        max_count: Where the detectors are known to saturate. By default the samples decide.
        dark_counts: Those that the detectors are known to have. Needed only where they outnumber the photons.
        level: The chance that samples of the model itself are called inconsistent.
        seed: Of the simulation that calibrates the p-value.
        output: A folder for the page `diagnosis.html`, and for the fitted noise as `device.yaml`.

    Returns:
        "verdict" is "consistent" or "inconsistent", by "p_value", and "findings" says why. docs/diagnosis.md has
        every key.

    Examples:
        >>> import gbs_runner as gbs, networkx as nx
        >>> samples = gbs.sample(nx.path_graph(5), 5000, scale=0.4, loss=0.5, seed=1)
        >>> diagnose(samples, nx.path_graph(5), scale=0.4)["verdict"]
        'consistent'
        >>> diagnose(samples[:, [0, 2, 1, 3, 4]], nx.path_graph(5), scale=0.4)["swaps"]
        [(1, 2)]
    """
    known = {"detector": detector, "max_count": max_count, "dark_counts": dark_counts}
    options = checked(Options, "diagnose", level=level, seed=seed, **known)
    subject = subject_of(
        graph=graph,
        scale=scale,
        mean_photons=mean_photons,
        displacement=displacement,
        node_weights=node_weights,
        squeezing=squeezing,
        transfer=transfer,
        covariance=covariance,
        means=means,
        blackbird=blackbird,
    )
    if output is None:
        return diagnose_samples(samples, subject, options).model_dump()
    require_writable(Path(output))
    return write_diagnosis(diagnose_samples(samples, subject, options), "Samples", Path(output)).model_dump()


_COMPANIONS = {
    "graph": ("scale", "mean_photons", "displacement", "node_weights"),
    "squeezing": ("transfer", "means"),
    "covariance": ("means",),
    "blackbird": (),
}


def subject_of(**arguments: Any) -> states.Subject:
    """The state that the arguments of `diagnose` describe. Those that are None were not given."""
    given = {name: value for name, value in arguments.items() if value is not None}
    ways = [name for name in _COMPANIONS if name in given]
    if len(ways) != 1:
        raise InputError(
            f"diagnose: the state is given {'as ' + ' and '.join(ways) if ways else 'in no way'}. Give one of graph, "
            "squeezing, covariance and blackbird."
        )
    way, value = ways[0], given.pop(ways[0])
    if stray := [name for name in given if name not in _COMPANIONS[way]]:
        raise InputError(f"diagnose: {stray[0]} means nothing with {way}. Leave it out.")
    if way != "graph":
        readers: dict[str, Any] = {
            "squeezing": states.of_squeezers,
            "covariance": states.of_covariance,
            "blackbird": states.of_blackbird,
        }
        return readers[way](value, **given)
    if ("scale" in given) == ("mean_photons" in given):
        raise InputError("diagnose: give exactly one of scale and mean_photons, as when the samples were drawn.")
    graph = with_node_weights(value, given.pop("node_weights", None))
    return states.of_graph(graph, checked(EmbeddingSettings, "diagnose", **given))


def distinguish(
    first: Any,
    second: Any,
    *,
    max_photons: int = 8,
    scale: float | None = None,
    mean_photons: float | None = None,
    displacement: float = 0.0,
    loss: float = 0.0,
) -> dict[str, Any]:
    """The fewest photons that tell two graphs apart. Agreement is no proof that they are isomorphic.

    Args:
        first, second: Graphs, as in `sample`.
        max_photons: How far to look. Past 8, only small graphs can be compared.
        scale: The c of both graphs.
        mean_photons: In place of `scale`: those of the brighter graph. By default, as many as tell the graphs apart.
        displacement: The coherent amplitude of every mode.
        loss: That of the device whose shots are counted.

    Returns:
        "photons" is the fewest, or None. "orbit" shows the difference best, and "shots" are enough to see it.

    Examples:
        >>> import networkx as nx
        >>> distinguish(nx.path_graph(4), nx.star_graph(3))["photons"]
        4
    """
    question = checked(
        comparing.Question,
        "distinguish",
        max_photons=max_photons,
        scale=scale,
        mean_photons=mean_photons,
        displacement=displacement,
        loss=loss,
    )
    return comparing.distinguish(as_graph(first, "first"), as_graph(second, "second"), question).model_dump()
