"""Runs the examples of the manual, each page in a folder of its own, and checks its links and flags."""

import contextlib
import functools
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import neuroactr
from neuroactr.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULE_PAGE = ROOT / "docs" / "adding-a-module.md"
RUN_ELSEWHERE = {MODULE_PAGE.name, "models.md"}
# Other pages give commands for full-size runs, of which only the flags are checked.
QUICK_COMMANDS = {
    "adding-a-task.md",
    "debugging.md",
    "estimation.md",
    "few-worlds.md",
    "induction.md",
    "networks.md",
    "running.md",
    "tasks.md",
}
# A block is saved as a file if the text before it ends with "`name.ext`:", or it opens with ";; name.lisp".
BLOCK = re.compile(r"(?:`([\w/-]+\.\w+)`:\n\n)?^```(\w*)\n((?:;; ([\w-]+\.lisp)\n)?.*?)^```$", re.S | re.M)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:::pyactr")
@each([page for page in PAGES if page.name not in RUN_ELSEWHERE])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, names = read(page), {"__name__": "example"}
    for block in BLOCK.finditer(text):
        language, code = block[2], block[3]
        if name := block[1] or block[4]:
            Path(name).write_text(code, encoding="utf-8")
        if language == "python" and "load_head(" not in code:  # which downloads a language model
            lines_above = "\n" * text.count("\n", 0, block.start(3))
            exec(compile(lines_above + code, str(page), "exec"), names)
        elif language == "sh" and page.name in QUICK_COMMANDS:
            for line in code.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


def test_a_module_can_be_added_as_the_manual_says(tmp_path):
    shutil.copytree(ROOT / "neuroactr", tmp_path / "neuroactr")
    for name, language, code, _ in BLOCK.findall(read(MODULE_PAGE)):
        path = tmp_path / name
        path.write_text(patched(read(path), code) if language == "diff" else code, encoding="utf-8")
    subprocess.run([sys.executable, "check.py"], cwd=tmp_path, check=True, timeout=120)


def patched(text, diff):
    for hunk in diff.split("@@\n"):
        old, new = ("".join(re.findall(rf"^[ {sign}](.*\n)", hunk, re.M)) for sign in "-+")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


@functools.cache
def flags_of(command):
    with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return set(re.findall(r"--[\w.-]+", shown.getvalue()))


@each(PAGES)
def test_every_command_has_the_flags_that_it_is_given(page):
    for command, rest in re.findall(
        r"(?:^(?:\$ | {4})?|`|-m )neuroactr ([a-z]+)([^`#\n]*)", read(page), re.M
    ):
        assert flags_of(command), command
        # What lies below a flag, such as an option of one logger, is not listed.
        given = {".".join(flag.split(".")[:2]) for flag in re.findall(r"--[\w.-]+", rest)}
        assert given <= flags_of(command), command + rest


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", read(page)))
    for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose):
        yield (page.parent / name).resolve() if name else page, anchor


@each(PAGES)
def test_the_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_lists_every_page():
    assert {target for target, _ in links(PAGES[0])} >= {page.resolve() for page in PAGES[1:]}


def test_the_manual_has_every_public_name():
    words = set(re.findall(r"`(\w+)`", read(ROOT / "docs" / "python.md") + read(ROOT / "docs" / "tasks.md")))
    assert {*neuroactr.__all__, *neuroactr.equations.__all__} - {"Noise"} <= words
