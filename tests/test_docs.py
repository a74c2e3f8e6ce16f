"""Every example in the docs runs, page by page, in an empty folder that has only the shipped configs.

A `text` block right after a `sh` or `python` block is what that block prints. Its lines must be printed in that order,
with any spacing, and `...` stands for anything.
"""

import doctest
import importlib
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from gbs_runner.config.loading import load_config
from tests.emulation import emulated
from tests.experiments import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n?(?:\s*^```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
PUBLIC_FILE = re.compile(r"<!-- needs: (\S+) -->")
SCORE = r"gbs\s+\d[\d.]*%?\s+-?\d[\d.]*%? to \d"
# What a command prints whether or not its page shows it.
ALWAYS_PRINTED = {
    "inspect": r"\d+ graphs?",
    "init": r"Wrote \S+\.yaml",
    "run": rf"{SCORE}|no labels|\"scores\"",
    "compare": SCORE,
    "table": r"\d\d\.\d",
    "sample": r"[\d,]+ shots of \d+ nodes",
    "predict": r"[1-9][\d,]* prediction",
    "explain": r"nearest training graphs",
    "runs": r"\d\d\.\d%|\d\.\d\d",
    "plan": r"\d+ graphs?",
    "devices": r"gaussian\s.*ready",
    "diagnose": r"(?i)consistent",
    "distinguish": r"photons",
}


def run_line(line, cli, monkeypatch, stack, quickly=True):
    """Returns what the line printed."""
    program, *arguments = shlex.split(line, comments=True) or [None]
    if program == "gbs-runner" and arguments[0] == "emulate":
        # On a free port, in place of the page's own.
        stack.enter_context(emulated(monkeypatch, token=arguments[arguments.index("--token") + 1]))
    elif program == "gbs-runner":
        quick = ["--set=evaluation.repeats=1"] if quickly and arguments[0] in ("run", "compare", "table") else []
        words = (found for word in arguments for found in (sorted(Path().glob(word)) if "*" in word else [word]))
        printed = str(cli(*words, *quick)).replace("'", '"')
        assert re.search(ALWAYS_PRINTED.get(arguments[0], r"\w"), printed), f"{line}\n{printed}"
        return printed
    elif program == "export":
        for name, value in (pair.split("=") for pair in arguments if not pair.startswith("XANADU_CLOUD_PORT")):
            monkeypatch.setenv(name, value)
    elif program == "make":
        subprocess.run(["make", "--dry-run", "-C", ROOT, *arguments], check=True, capture_output=True)
        if arguments == ["run"] and not quickly:
            return cli("run", "configs/mutag.yaml")
    elif program in ("mkdir", "cp", "rm", "cat", "head"):
        return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout
    else:
        # Installing is `make wheel`'s to check, xcc has its own test, and benchmarks are no tests.
        assert program in (None, "pip", "xcc") or line.startswith("python -m benchmarks"), line
    return ""


def assert_shown(shown, printed):
    def squeezed(text):
        return " ".join(text.replace("'", '"').split())

    rest = squeezed(printed)
    for piece in filter(None, map(squeezed, re.split(r"\n|\.\.\.", shown))):
        assert piece in rest, f"The page shows\n{piece}\nand the example prints\n{printed}"
        rest = rest.partition(piece)[2]


def test_shown_output_is_really_compared():
    assert_shown("gbs  88.3%\n...\nsize ... 0.38", "gbs 88.3%\nmajority 66.5%\nsize 85.8% 0.38")
    for shown in ("gbs 88.4%", "size\ngbs"):
        with pytest.raises(AssertionError):
            assert_shown(shown, "gbs 88.3%\nsize 85.8%")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli, monkeypatch, capsys, request):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    Path("configs").symlink_to(ROOT / "configs")
    for name in PUBLIC_FILE.findall(text):
        found = list(request.getfixturevalue("shared_data").glob(name))
        assert found, name
        for file in found:
            shutil.copyfile(file, file.name)
    with ExitStack() as stack:
        for language, code, shown in BLOCK.findall(text):
            if language == "python":
                capsys.readouterr()
                exec(compile(code, page.name, "exec"), names)
                assert_shown(shown, capsys.readouterr().out)
            elif language == "sh":
                lines = code.replace("\\\n", "").splitlines()
                assert_shown(shown, "\n".join(run_line(line, cli, monkeypatch, stack, not shown) for line in lines))
            elif language == "yaml":
                load_config({"dataset": "MUTAG"} | yaml.safe_load(code))
                if named := re.match(r"# (\S+\.yaml)", code):
                    Path(named[1]).write_text(code)
            else:
                assert language in ("text", "toml", "json")


def test_the_example_workflow_runs_with_no_token(cli, monkeypatch):
    Path("configs").symlink_to(ROOT / "configs")
    workflow = yaml.safe_load((ROOT / "docs" / "ci-workflow.yml").read_text())
    with ExitStack() as stack:
        for step in workflow["jobs"]["experiment"]["steps"]:
            run_line(step.get("run", ""), cli, monkeypatch, stack)
    assert "fallback" in next(Path("jobs/runs").glob("*/report.html")).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, _, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", BLOCK.sub("", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for script in re.findall(r"python -m benchmarks\.(\w+)", text):
        assert (ROOT / "benchmarks" / f"{script}.py").is_file()


@pytest.mark.parametrize("module", ["one_graph", "transformer", "kernel", "diagnosis"])
def test_docstring_examples_run(module):
    failed, tried = doctest.testmod(importlib.import_module(f"gbs_runner.api.{module}"))
    assert tried and not failed
