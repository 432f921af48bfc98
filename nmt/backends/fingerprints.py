"""Tells whether a part of the model is still the code that the fast paths were shown to equal.

`fingerprints.json` holds a digest of each such file's syntax tree, so comments and layout do not count.
`scripts/renew_fingerprints.py` renews it. Imports no torch.
"""

import ast
import hashlib
import inspect
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, ModuleType

FILE = Path(__file__).with_name("fingerprints.json")
FINGERPRINTS: dict[str, str] = json.loads(FILE.read_bytes())  # by module
WITHOUT_TORCH = ("nmt.search.hypotheses",)
HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def change_to(part: object) -> str | None:
    """What sets a layer, a loss or an optimiser apart from the stock one, if anything does."""
    kind = type(part)
    if kind.__module__ not in FINGERPRINTS:
        return f"it is defined in {kind.__module__}"
    if any(vars(part).get(name) for name in HOOKS):
        return "it has a hook"
    if replaced := [name for name in vars(part) if callable(getattr(kind, name, None))]:
        return f"its {replaced[0]} is replaced"
    return change_in(*(base.__module__ for base in kind.__mro__))


def change_in(*modules: str) -> str | None:
    """The first edit to these modules or to the functions that they import, on disk or in memory."""
    for name in filter(FINGERPRINTS.__contains__, modules):
        module = import_module(name)
        tree, digest, codes = _parsed(Path(module.__file__ or "").read_bytes())
        if digest != FINGERPRINTS[name]:
            return f"{name.replace('.', '/')}.py is edited"
        for label, function in _functions(module, tree):
            if getattr(function, "__code__", None) not in codes:
                return f"{name}.{label} is replaced"
        for home, label in _imported_functions(tree):
            if getattr(module, label) is not getattr(import_module(home), label):
                return f"{name}.{label} is replaced"
            if change := change_in(home):
                return change
    return None


def untouched(*packages: str) -> bool:
    """Whether their files are unedited, and none that needs torch is imported, and so perhaps patched."""
    names = [name for name in FINGERPRINTS if name.startswith(packages)]
    if any(name in sys.modules for name in names if name not in WITHOUT_TORCH) or change_in(*WITHOUT_TORCH):
        return False
    return all(fingerprint(source_of(name).read_bytes()) == FINGERPRINTS[name] for name in names)


def source_of(module: str, root: Path = Path(__file__).parents[2]) -> Path:
    path = root.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def fingerprint(source: bytes) -> str:
    return hashlib.sha256(_spelled(ast.parse(source)).encode()).hexdigest()[:16]


@cache
def _parsed(source: bytes) -> tuple[ast.Module, str, set[CodeType]]:
    tree = ast.parse(source)
    codes = [compile(tree, "", "exec", dont_inherit=True)]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return tree, fingerprint(source), set(codes)


def _spelled(node: object) -> str:
    """`ast.dump` without docstrings, and without the empty fields that vary with Python's version."""
    if type(node) is list:
        return ",".join(
            [_spelled(n) for n in node if type(n) is not ast.Expr or type(n.value) is not ast.Constant]
        )
    if not isinstance(node, ast.AST):
        return repr(node)
    text = ""
    for name in node._fields:
        if (value := getattr(node, name, None)) is not None and value != []:
            text += f" {name}={_spelled(value)}"
    return f"{type(node).__name__}({text[1:]})"


def _functions(module: ModuleType, tree: ast.Module) -> Iterator[tuple[str, object]]:
    """What now stands in the place of each function and method, and any method that was added."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, getattr(module, node.name)
        elif isinstance(node, ast.ClassDef):
            written = {member.name for member in node.body if isinstance(member, ast.FunctionDef)}
            for name, member in vars(getattr(module, node.name)).items():
                if name in written or (inspect.isfunction(member) and not name.startswith("_")):
                    yield f"{node.name}.{name}", getattr(member, "fget", getattr(member, "__func__", member))


def _imported_functions(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module in FINGERPRINTS:
            yield from ((node.module, alias.name) for alias in node.names if alias.name.islower())
