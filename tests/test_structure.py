"""Imports go one way, only the axes know their classes, and importing loads only NumPy."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import truebin
from truebin._axes import import_every_kind
from truebin._axes.axis import Axis
from truebin._axes.bins import Bins

PACKAGE = Path(truebin.__file__).parent

# A layer may import from itself and from those before it. docs/architecture.md describes them.
LAYERS = [
    {"_core"},
    {"_arguments", "_errors", "_float_mode", "_threadpoolctl"},
    {"_settings", "_ops"},
    {"_arrays"},
    {"_storage"},
    {"_quantiles"},
    {"_axes"},
    {"_provenance"},
    {"_binned", "_call"},
    {"_parsing", "_plan"},
    {"_executors"},
    {"_driver"},
    {"_accumulator", "_io"},
    {"_frameworks"},
    {"_api"},
    {"graph"},
    {"__init__"},
    {"_cli"},
    {"__main__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported_by(path):
    """As dotted names within the package, split up; public names stand for `__init__`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, *rest in (name.split(".") for name in names):
            if package == "truebin":
                yield rest if rest and rest[0] in LEVELS else ["__init__"]


def test_imports_go_one_way():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).with_suffix("").parts
        for other in imported_by(path):
            if LEVELS[other[0]] > LEVELS[own[0]]:
                wrong.append(f"{'.'.join(own)} imports {'.'.join(other)}")
    assert wrong == []


def test_no_modules_import_one_another_in_a_circle():
    paths = {
        path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")
    }
    graph = {}
    for own, path in paths.items():
        # What is imported is a module, or a name in one, or a name in a package.
        spellings = (
            (name, name[:-1], (*name, "__init__")) for name in map(tuple, imported_by(path))
        )
        graph[own] = {next(filter(paths.get, one), None) for one in spellings}
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()


def names_of_subclasses(*bases):
    found = [one for base in bases for one in base.__subclasses__()]
    return {one.__name__ for one in found} | (names_of_subclasses(*found) if found else set())


def class_questions(source, names):
    """Yields the lines that compare a class with one of these, or look for a member by its name."""
    for node in ast.walk(ast.parse(source)):
        is_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        called = node.func.id if is_call else None
        if called in ("isinstance", "issubclass") or isinstance(node, ast.Compare | ast.MatchClass):
            parts = [getattr(one, "id", getattr(one, "attr", None)) for one in ast.walk(node)]
            if names & {*parts}:
                yield node.lineno
        elif called in ("getattr", "hasattr") and ast.unparse(node.args[0]).endswith("axis"):
            yield node.lineno


@pytest.mark.parametrize(
    "line",
    [
        "isinstance(axis, Listed | EvenAxis)",
        "type(request.bins) is even.Even",
        "getattr(result.axis, 'base', 10)",
        "match axis:\n case LogAxis(): pass",
    ],
)
def test_a_question_about_the_class_of_an_axis_is_found(line):
    import_every_kind()
    assert list(class_questions(line, names_of_subclasses(Axis, Bins)))


def test_no_code_outside_the_axes_asks_for_the_class_of_an_axis():
    import_every_kind()
    names = names_of_subclasses(Axis, Bins)
    asking = [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "_axes"
        for line in class_questions(path.read_text(), names)
    ]
    assert asking == []


def test_importing_and_counting_load_no_optional_library():
    script = (
        "import sys, numpy; before = set(sys.modules); import truebin;"
        "truebin.histogram([1.0]); truebin.Histogram().fill([1]);"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded - sys.stdlib_module_names - {"numpy", "threadpoolctl"} == {"truebin"}


def test_only_the_contract_is_public():
    assert {name for name in dir(truebin) if not name.startswith("_")} == set(truebin.__all__)
