"""An explanation, on the terminal and as one HTML page."""

from typing import Any

from gbs_runner.pipeline.explain import Explained, Explanation
from gbs_runner.report.terminal import say, show_notes, show_table
lazy from gbs_runner.report.page import templates
lazy from gbs_runner.report.plots.shares import MOST_NODES, draw_graph, draw_matches

_NODES_SHOWN = 12


def _answer(explanation: Explanation) -> tuple[str, str]:
    """The prediction, and how sure it is."""

    def of_task(value: Any) -> Any:
        return value.get(explanation.task) if several and value is not None else value

    row, several = explanation.prediction, isinstance(explanation.prediction.prediction, dict)
    prediction, chances, interval = of_task(row.prediction), of_task(row.probability), of_task(row.interval)
    if explanation.towards is None:
        return f"{prediction:.3g}", "90% interval {:.3g} to {:.3g}".format(*interval) if interval else ""
    return str(prediction), f"probability {chances[prediction]:.1%}" if chances else ""


def _sum_text(explanation: Explanation) -> str:
    what = "the prediction" if explanation.towards is None else f"the score of class {explanation.towards}"
    base, value = explanation.base, explanation.value
    return f"The nodes' shares add {value - base:+.3g} to a base of {base:.3g}, so {what} is {value:#.3g}."


def show_explanation(explanation: Explanation) -> None:
    say(f"{explanation.graph[:60]}: {explanation.task} = {', '.join(filter(None, _answer(explanation)))}", "bold")
    say(_sum_text(explanation))
    nodes = sorted(explanation.nodes, key=lambda own: -abs(own.share))[:_NODES_SHOWN]
    show_table(["node", "label", "share"], ([own.node, own.label or "", f"{own.share:+#.3g}"] for own in nodes), left=2)
    for title, fragments in (("for", explanation.fragments_for), ("against", explanation.fragments_against)):
        if fragments:
            rows = ([own.smarts or own.text, f"{own.share:+#.3g}"] for own in fragments)
            show_table([f"fragments {title}", "share"], rows)
    neighbours = (
        [own.graph[:60], "" if own.label is None else str(own.label), f"{own.similarity:.2f}"]
        for own in explanation.nearest
    )
    show_table(["nearest training graphs", explanation.task, "similarity"], neighbours)
    show_notes(explanation.notes)
    if explanation.page:
        say(f"Drawn in {explanation.page}")


def explanation_page(explained: Explained) -> str:
    explanation = explained.explanation
    answer, certainty = _answer(explanation)
    page = templates().get_template("explanation.html")
    return page.render(
        explanation=explanation,
        answer=answer,
        certainty=certainty,
        sum_text=_sum_text(explanation),
        drawing=draw_graph(explained.graph, [own.share for own in explanation.nodes]),
        marked={
            own.smarts: draw_matches(explained.graph, own.smarts, own.share > 0)
            for own in (*explanation.fragments_for, *explanation.fragments_against)
            if own.smarts and explained.graph.nodes <= MOST_NODES
        },
        neighbours=zip(explanation.nearest, map(draw_graph, explained.nearest), strict=True),
    )
