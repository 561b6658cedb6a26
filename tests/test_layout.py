"""Imports point one way, those inside functions included."""

import ast
from pathlib import Path

import outframe

PACKAGE = Path(outframe.__file__).parent
# A package or module may import from its own row, and from the rows before it.
LAYERS = [
    "arrays errors forking messages",
    "extras grids jit validation view",
    "overlay simd",
    "cameras",
    "media",
    "fill motion",
    "networks",
    "engines",
    "expansion inpainting",
    "rig selection",
    "jobs",
    "batch datasets perception scenes",  # after jobs, whose resuming ignores changes to these
    "demo evaluation training",
    "cli ui",
    "__init__ __main__",
]
RANKS = {f"outframe.{name}": rank for rank, row in enumerate(LAYERS) for name in row.split()}
RANKS["torch"] = RANKS["outframe.networks"]


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def rank_of(name):
    top, *rest = name.split(".")
    if top != "outframe":
        return RANKS.get(top, 0)
    return RANKS.get(".".join([top, *rest[:1]]), RANKS["outframe.__init__"])


def test_imports_point_one_way():
    backward = [
        f"{file.relative_to(PACKAGE)} imports {name}"
        for file in PACKAGE.rglob("*.py")
        for name in imported_by(file)
        if rank_of(name) > RANKS[f"outframe.{Path(file.relative_to(PACKAGE).parts[0]).stem}"]
    ]
    assert not backward
