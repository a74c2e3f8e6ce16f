# A GitHub Actions workflow for a clone of this project. Save it as .github/workflows/experiment.yml.
# configs/x8.yaml has `fallback: gaussian`, so with no token the simulator stands in for the device, and says so.
name: experiment
on: [push, pull_request]
permissions:
  contents: read
jobs:
  experiment:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: pip install .
      - run: gbs-runner plan configs/x8.yaml
      - run: gbs-runner run configs/x8.yaml --json
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: jobs/runs
