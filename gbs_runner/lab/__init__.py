"""What is done to stored shots: control of jobs, import, export and diagnosis."""
