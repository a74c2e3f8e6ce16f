"""What was read from a file, on the terminal."""

from gbs_runner.pipeline.facts import DatasetFacts, Inspection, LabelFacts
from gbs_runner.report.terminal import say, show_excluded, show_notes
from gbs_runner.text import graphs_text


def show_title(dataset: DatasetFacts) -> None:
    copies = f", with {dataset.duplicates:,} repeating another" if dataset.duplicates else ""
    say(f"{dataset.name}: {graphs_text(dataset.graphs)}{copies}", "bold")


def show_inspection(facts: Inspection) -> None:
    show_title(facts)
    say(f"First: {', '.join(name[:30] for name in facts.first)}")
    for name, spread in (("Nodes", facts.nodes), ("Edges", facts.edges)):
        say(f"{name}: {spread.min:,} to {spread.max:,}, median {spread.median:,g}")
    say(f"Node labels: {_counts(facts.node_labels)}")
    say(f"Edge labels: {_counts(facts.edge_labels)}")
    if facts.node_attributes:
        say(f"Node attributes: {facts.node_attributes:,} measurements a node")
    say("Weights: {:g} to {:g}".format(*facts.weights) if facts.weights else "Weights: all 1")
    for label in facts.labels:
        say(f"Label {label.label}: {_values(label)}")
    if not facts.labels:
        say("Label: none" if facts.label is None else f"Label {facts.label}, for {facts.task}: {_values(facts)}")
    show_excluded(facts.excluded, most=20)
    show_notes(facts.notes)


def _counts(counted: dict[str, int]) -> str:
    return ", ".join(f"{name[:30]} ({count:,})" for name, count in counted.items()) or "none"


def _values(label: LabelFacts) -> str:
    return "{} to {}".format(*label.label_range) if label.label_range else _counts(label.classes)
