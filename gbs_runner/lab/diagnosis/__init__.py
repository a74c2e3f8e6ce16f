"""A verdict on samples: of one state, or of every graph of an experiment."""
