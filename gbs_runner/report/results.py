"""Results on the terminal."""

from gbs_runner.pipeline.result import Result, Sweep
from gbs_runner.pipeline.runs import RunList
from gbs_runner.report.datasets import show_title
from gbs_runner.report.terminal import say, show_excluded, show_notes, show_table
from gbs_runner.text import METRIC_NAMES, duration_text, interval_text, score_text, setting_text


def show_result(result: Result) -> None:
    features, sampling = result.features, result.sampling
    show_title(result.dataset)
    show_excluded(result.dataset.excluded)
    drawn = f"{sampling.shots_per_graph:,} shots a graph, {result.new_shots:,} new"
    loss = f", loss {sampling.loss:.0%}" if sampling.loss else ""
    say(f"Device: {result.device}{loss}; {'exact probabilities' if features.exact else drawn}")
    if sampling.retries:
        say(f"Retries: {', '.join(f'{step} {count:,}' for step, count in sampling.retries.items())}")
    shares = "" if result.vacuum is None else f"; vacuum {_share(result.vacuum)}, overflow {_share(result.overflow)}"
    say(f"Features: {features.kind}, {sum(features.columns.values()):,} columns{shares}")
    if result.sweep:
        _show_sweep(result.sweep, result.metric or "accuracy")
    _show_scores(result)
    _show_learners(result)
    show_notes([*result.dataset.notes, *result.notes])
    if not result.scores:
        say("The graphs have no labels, so there is no score. The run holds their features and similarities.")
    say(f"Saved in {result.run}")
    if result.report:
        say(f"Report: {result.report}")


def _share(value: float | None) -> str:
    return score_text("accuracy", value)


def _show_scores(result: Result) -> None:
    metric, protocol = result.metric, result.evaluation
    if metric is None or protocol is None:
        return
    folds = f"{protocol.repeats} × {protocol.folds} nested folds" if protocol.folds > 1 else "your own split"
    folds += ", by scaffold" * (protocol.split == "scaffold")
    say(f"Learner: {protocol.learner}, {protocol.kernel} kernel; {folds}")
    if len(result.tasks) > 1:
        rows = (
            [
                name,
                task.graphs,
                METRIC_NAMES[task.metric],
                *(score_text(task.metric, own.mean) for own in task.scores.values()),
            ]
            for name, task in result.tasks.items()
        )
        show_table(["label", "graphs", "metric", *result.scores], rows)
        say(f"The mean of {len(result.tasks)} tasks:")
    others = [name for name in result.scores["gbs"].metrics if name != metric]
    scores = [
        [
            name,
            score.status or score_text(metric, score.mean),
            interval_text(metric, score.interval),
            "" if score.p_value is None else "<0.001" if score.p_value < 0.001 else f"{score.p_value:.2g}",
            *(score_text(other, score.metrics[other].mean if other in score.metrics else None) for other in others),
        ]
        for name, score in result.scores.items()
    ]
    short = [METRIC_NAMES[other].removesuffix(" accuracy") for other in others]
    show_table(["", METRIC_NAMES[metric], "95% interval", "p vs gbs", *short], scores, bold=0)
    if protocol.split == "given":
        say(protocol.fitted_on)
    if (trust := result.trust) and len(result.tasks) == 1:
        if trust.ece is not None:
            say(f"Held-out probabilities: expected calibration error {trust.ece:.3f}")
        if trust.coverage is not None:
            say(
                f"Held-out {trust.level:.0%} intervals: {trust.width:.3g} wide, and {trust.coverage:.1%} hold the value"
            )


def _show_sweep(sweep: Sweep, metric: str) -> None:
    rows = (
        [
            *map(setting_text, point.values.values()),
            score_text(metric, point.score.mean if point.score else None),
            interval_text(metric, point.score.interval if point.score else None),
            *map(_share, (point.vacuum, point.overflow)),
        ]
        for point in sweep.points
    )
    show_table([*sweep.keys, METRIC_NAMES[metric], "95% interval", "vacuum", "overflow"], rows, left=0)


def _show_learners(result: Result) -> None:
    if not result.learners or (metric := result.metric) is None:
        return
    rows = (
        [
            name,
            score_text(metric, score.mean),
            interval_text(metric, score.interval),
            *(duration_text(score.costs[key] or 0) for key in ("train_seconds", "test_seconds")),
            *(
                "-" if (own := score.costs.get(key)) is None else round(own)
                for key in ("train_queries", "test_queries")
            ),
            "-" if (separated := score.costs.get("separated")) is None else f"{separated:.0%}",
        ]
        for name, score in result.learners.items()
    )
    head = [METRIC_NAMES[metric], "95% interval", "train", "test", "train queries", "test queries", "separated"]
    show_table(["learner", *head], rows)
    for name, score in result.learners.items():
        if chance := score.costs.get("success_probability"):
            say(f"{name}: success probability {chance:.2g}, {score.costs.get('repetitions') or 0:,.0f} repetitions")
    say("Testing is for one graph. The quantum learners are classical simulations: compare their queries, not times.")


def show_runs(listed: RunList) -> None:
    if not listed.runs:
        say("There are no saved runs. Start one with: gbs-runner run CONFIG")
        return
    folders, rows = [run.run.replace("\\", "/").rpartition("/")[2] for run in listed.runs], []
    for folder, run in zip(folders, listed.runs, strict=True):
        score = run.scores.get("gbs")
        when, drawn = run.created[:16].replace("T", " "), "exact" if run.features.exact else run.device
        figures = (score_text(run.metric, score.mean), interval_text(run.metric, score.interval)) if score else "--"
        rows.append(
            [folder, when, run.features.kind, drawn, run.graphs, METRIC_NAMES.get(run.metric or "", ""), *figures]
        )
    show_table(["run", "time (UTC)", "features", "device", "graphs", "metric", "score", "95% interval"], rows, left=4)
    if listed.differences:
        differences = ([key, *map(setting_text, values)] for key, values in listed.differences.items())
        show_table(["setting", *folders], differences, left=1 + len(folders))
    show_notes(listed.notes)
