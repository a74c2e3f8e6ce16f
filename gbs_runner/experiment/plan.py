"""What a run would do. Nothing is queued or submitted."""

from dataclasses import asdict
from typing import Any

from gbs_runner.config.loading import sweep_points
from gbs_runner.config.models import Config
from gbs_runner.experiment.estimate import estimate, shortfall
from gbs_runner.experiment.scoring import prepare
from gbs_runner.experiment.workload import make_workload
from gbs_runner.experiment.workspace import Workspace


def plan(config: Config, workspace: Workspace) -> dict[str, Any]:
    """For a sweep, the totals over its points, with shots that they share counted once."""
    planned: dict[str, int] = {}
    totals: dict[str, Any] = {
        "jobs": 0,
        "new_shots": 0,
        "seconds": 0.0,
        "device_seconds": 0.0,
        "memory": 0.0,
        "disk": 0.0,
    }
    misfits: dict[tuple[int, str], dict[str, str]] = {}
    obstacles: list[str | None] = []
    for own in sweep_points(config):
        workload = make_workload(own, workspace)
        tasks = [] if own.features.exact else workload.tasks
        stored, device_seconds = workload.stored() if tasks else [], 0.0
        for index, (task, have, verdict) in enumerate(zip(tasks, stored, workload.verdicts(tasks), strict=True)):
            if isinstance(verdict, str):
                misfits[index, task.name] = {"graph": task.name, "reason": verdict}
            elif (new := workload.shots - max(have, planned.get(task.id, 0))) > 0:
                planned[task.id] = workload.shots
                totals["new_shots"] += new
                totals["jobs"] += -(-new // workload.batch_size(task, verdict))
                device_seconds += verdict * new / workload.shots
        needs = estimate(workload, prepare(own, workspace)[1], device_seconds)
        totals["device_seconds"] += device_seconds
        totals["seconds"] += needs.seconds
        totals["disk"] += needs.disk
        totals["memory"] = max(totals["memory"], needs.memory)
        obstacles.append(shortfall(needs, workspace.store.folder))
        if workload.is_paid and (paid := workspace.store.paid_relatives(tasks)):
            obstacles.append(f"{len(paid):,} graphs were paid for under another embedding: a run needs --pay-again.")
        if (budget := own.queue.shot_budget) is not None and workload.shots * len(tasks) > budget:
            obstacles.append(f"The experiment costs more than queue.shot_budget, which is {budget:,} shots.")
    if workload.connection.failure:
        workspace.note(f"The plan is from the target's published facts. {workload.connection.failure}")
    return {
        "graphs": len(workload.dataset),
        "fit": len(workload.dataset) - len(misfits),
        "device": workload.connection.label,
        "source": workload.connection.profile.source,
        "points": len(sweep_points(config)),
        "scale": workload.embedded.shared,
        "shots_per_graph": workload.shots,
        "shots": workload.shots * len(workload.dataset),
        **totals,
        "misfits": list(misfits.values()),
        "excluded": [asdict(excluded) for excluded in workload.dataset.excluded],
        "obstacles": list(dict.fromkeys(filter(None, obstacles))),
        "notes": workspace.notes,
    }
