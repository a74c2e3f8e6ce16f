"""The one point of a study that files are exchanged for."""

from dataclasses import replace

from gbs_runner.pipeline.study import Point, Study


def without_sweep(study: Study, **blocks: object) -> Study:
    """The config as it is written, but for its sweep and these blocks, with nothing to score."""
    config = study.config.model_copy(update={"sweep": {}, **blocks})
    dataset = (study.unswept or study.swept[0]).dataset
    return replace(study, config=config, swept=[Point(config, dataset)], unswept=None)
