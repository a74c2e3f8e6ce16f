"""Click clusters: connected sets of modes that all click, while their other neighbours stay dark."""
