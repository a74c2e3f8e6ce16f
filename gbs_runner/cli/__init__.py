"""Thin commands over the pipeline and the lab. Heavy imports are lazy, so that a command loads only what it uses."""
