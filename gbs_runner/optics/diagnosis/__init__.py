"""Whether samples could have come from a Gaussian state with lossy, noisy detectors. See docs/diagnosis.md."""
