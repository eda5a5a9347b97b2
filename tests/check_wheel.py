"""Installs the wheel in dist/ outside the checkout, and uses it there. `make check-wheel` runs this."""

import ast
import json
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
(WHEEL,) = ROOT.glob("dist/*.whl")
ARCHIVE = zipfile.ZipFile(WHEEL)
(INFO,) = (folder for folder in zipfile.Path(WHEEL).iterdir() if folder.name.endswith(".dist-info"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program of an environment that has the wheel, and borrows its dependencies from this one."""
    home = tmp_path_factory.mktemp("environment")
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    programs, packages = Path(paths["scripts"]), Path(paths["purelib"])
    venv.create(home)
    install = ["--python", programs / "python", "install", "--no-deps", "--no-index", WHEEL]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # A folder that is added so has its own .pth files left unread, the editable install's among them.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(program, *arguments):
        done = subprocess.run([programs / program, *arguments], cwd=home, capture_output=True, text=True)
        assert done.returncode == 0 and "warn" not in done.stderr.lower(), done.stderr
        return done.stdout

    where = run("python", "-c", "import neuroactr.configs as found; print(found.__file__)")
    assert Path(where).is_relative_to(packages)
    return run


def test_it_holds_the_whole_package_and_nothing_else():
    folders = ["neuroactr", "training", "configs", "checkpoints"]
    tracked = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True).split()
    expected = {"neuroactr/" + name.removeprefix("neuroactr/") for name in tracked}
    assert "neuroactr/py.typed" in expected
    assert {name for name in ARCHIVE.namelist() if not name.startswith(INFO.name)} == expected
    assert (INFO / "licenses" / "LICENSE").read_text().startswith("MIT License")


def test_it_requires_every_library_that_it_imports():
    imported = set()
    for name in (name for name in ARCHIVE.namelist() if name.endswith(".py")):
        for node in ast.walk(ast.parse(ARCHIVE.read(name))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    lines = metadata.PathDistribution(INFO).requires
    required = {re.match(r"[\w-]+", line)[0] for line in lines if 'extra == "dev"' not in line}
    providers = metadata.packages_distributions()
    for module in imported - {"neuroactr", *sys.stdlib_module_names}:
        assert required & {name.lower().replace("_", "-") for name in providers[module]}, module


def test_every_public_name_loads_and_every_built_in_task_runs(run):
    code = """
from neuroactr import *
from neuroactr.tasks.catalogue import TASKS

for name in TASKS:
    print(name, int(replay(name, seconds=10).firings.sum()))
"""
    firings = dict(line.split() for line in run("python", "-c", code).splitlines())
    assert len(firings) >= 8 and "0" not in firings.values()


def test_a_head_trains_from_a_built_in_recipe(run, tmp_path):
    small = [f"--data.{size}=5" for size in ("train_agents", "validation_agents", "test_agents", "trials")]
    small += ["--model.layers=1", "--trainer.max_epochs=1"]
    run("neuroactr", "fit", "--config", "building_sticks", *small, "--out", tmp_path)
    assert {"last.ckpt", "summary.json", "report.html"} <= {path.name for path in tmp_path.iterdir()}


def test_the_shipped_head_predicts(run, tmp_path):
    (table := tmp_path / "trials.csv").write_text("a,b,c,target\n15,250,55,125\n20,160,31,140\n")
    near_c, near_b = json.loads(run("neuroactr", "predict", "building-sticks", "--input", table, "--json"))
    assert near_c["overshoot"] < 0.5 < near_b["overshoot"]
