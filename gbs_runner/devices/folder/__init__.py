"""A lab's machine behind a shared folder: jobs are handed over as files, and results are collected as files."""
