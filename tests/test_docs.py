"""Runs the examples of the manual, each page in a folder of its own."""

import re
import shlex
from pathlib import Path

import pytest

from neuroactr.cli.main import main

ROOT = Path(__file__).parents[1]
RUN_ELSEWHERE = {"models.md"}
# Other pages give commands for full-size runs.
QUICK_COMMANDS = {
    "debugging.md",
    "estimation.md",
    "few-worlds.md",
    "induction.md",
    "networks.md",
    "running.md",
    "tasks.md",
}
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if page.name not in RUN_ELSEWHERE
]
# A block is saved as a file if the text before it ends with "`name.ext`:", or it opens with ";; name.lisp".
BLOCK = re.compile(r"(?:`([\w-]+\.\w+)`:\n\n)?^```(\w*)\n((?:;; ([\w-]+\.lisp)\n)?.*?)^```$", re.S | re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for block in BLOCK.finditer(text):
        language, code = block[2], block[3]
        if name := block[1] or block[4]:
            Path(name).write_text(code, encoding="utf-8")
        if language == "python" and "load_head(" not in code:  # which needs a trained head
            lines_above = "\n" * text.count("\n", 0, block.start(3))
            exec(compile(lines_above + code, str(page), "exec"), names)
        elif language == "sh" and page.name in QUICK_COMMANDS:
            for line in code.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0, line
