"""The chain from a config to a result: prepare, plan, execute, featurize, evaluate. Only here do the stages meet."""
