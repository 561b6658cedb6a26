"""Imports point one way, those inside functions included."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import outframe

PACKAGE = Path(outframe.__file__).parent
# Each may import from those before it.
LAYERS = [
    *("common", "view", "overlay", "cameras", "media", "fill", "motion", "networks"),
    *("engines", "marking", "expansion", "inpainting", "rig", "selection", "overlays"),
    *("options", "jobs"),
    *("batch", "datasets", "perception", "scenes"),  # after jobs, whose resuming ignores these
    *("node", "demo", "evaluation", "training", "ui", "cli", "__init__", "__main__"),
]
RANKS = {f"outframe.{name}": rank for rank, name in enumerate(LAYERS)}
RANKS["torch"] = RANKS["outframe.networks"]
TREES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(file.read_bytes())
    for file in PACKAGE.rglob("*.py")
}


def imported_by(module):
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def rank_of(name):
    top, *rest = name.split(".")
    if top != "outframe":
        return RANKS.get(top, 0)
    return RANKS.get(".".join([top, *rest[:1]]), RANKS["outframe.__init__"])


def home_of(name):
    """The module that an imported name is, or is taken from."""
    parent = name.rpartition(".")[0]
    homes = name, f"{name}.__init__", parent, f"{parent}.__init__"
    return next((home for home in homes if home in TREES), name)


def test_imports_point_one_way():
    backward = [
        f"{module} imports {name}"
        for module in TREES
        for name in imported_by(module)
        if rank_of(name) > RANKS[".".join(module.split(".")[:2])]
    ]
    assert not backward


def test_no_modules_import_each_other():
    graph = {module: set(map(home_of, imported_by(module))) for module in TREES}
    assert set(TopologicalSorter(graph).static_order()) >= TREES.keys()  # raises at a cycle


def test_no_class_name_is_used_twice():
    classes = (node for tree in TREES.values() for node in tree.body if type(node) is ast.ClassDef)
    counts = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_arrays_are_filled_without_loading_libraries_for_files_or_networks():
    code = (
        "import sys, outframe; outframe.inpaint, outframe.Rig, outframe.Expander();"
        "print(*{'av', 'OpenImageIO', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
