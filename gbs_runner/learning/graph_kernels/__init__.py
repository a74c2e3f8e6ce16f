"""Classical graph kernels, as baselines for the GBS kernel."""
