import ast
import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import braque as bq

SOURCE, ROOT = Path(bq.__file__).parent, Path(__file__).parents[1]
STEPS = ["pp", "tl", "pl", "get", "io", "metrics", "datasets"]
LAYERS = {"__version__": 0, "_utils": 0, "_core": 1, "_tables": 2, "_naming": 3, "_adata": 4, **dict.fromkeys(STEPS, 5)}
WHOLE_JOBS = 6


def imported_by(path):
    """The top-level names, of braque and of libraries, that a module imports."""
    package = path.relative_to(SOURCE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            inside = [*package[: len(package) + 1 - node.level], *filter(None, [node.module])]
            yield from ((True, [*inside, alias.name][0].split(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom | ast.Import):
            yield from ((False, (getattr(node, "module", None) or alias.name).split(".")[0]) for alias in node.names)


def test_layers_import_only_downwards():
    for path in SOURCE.rglob("*.py"):
        layer = LAYERS.get(path.relative_to(SOURCE).parts[0], WHOLE_JOBS)
        for is_own, name in imported_by(path):
            assert not is_own or LAYERS.get(name, WHOLE_JOBS) <= layer, f"{path} imports {name}"
            assert layer >= LAYERS["_adata"] or name not in ("anndata", "matplotlib"), f"{path} imports {name}"


@pytest.mark.parametrize("module", STEPS)
def test_every_public_function_is_in_the_api_docs(module):
    listed = (ROOT / "docs" / "api.md").read_text("utf-8").split()
    assert {f"braque.{module}.{name}" for name in getattr(bq, module).__all__} <= set(listed)


def public_functions():
    modules = [getattr(bq, module) for module in STEPS]
    return [bq.run, bq.report, bq.cohort, *(getattr(module, name) for module in modules for name in module.__all__)]


def test_every_public_function_has_a_signature_that_can_be_read():
    assert all(inspect.signature(function).parameters for function in public_functions() if function != bq.get.rules)


@pytest.mark.parametrize("function", public_functions(), ids=lambda function: function.__name__)
def test_every_public_function_has_an_example_that_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"bq": bq, "np": np, "pd": pd}
    example = doctest.DocTestParser().get_doctest(function.__doc__, names, function.__name__, None, 0)
    assert example.examples
    assert not re.search(r"^ *\{\w+\}$", function.__doc__, re.MULTILINE)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0
