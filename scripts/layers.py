"""Fails on an import that points to a higher layer, and on an import cycle between files.

A layer is a module of a crate's root. Imports are read from `use` items and from paths in code. One that goes
through a `pub use` counts as an import of the file that defines the name.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each crate's layers, lowest first.
LAYERS = {
    "alb-core/src": (
        "types numeric privacy wire data solver model estimators inference assessment setup participant "
        "serial"
    ),
    "src": "types frame formats table transport model party job output api flags site study cli bridge",
}

Name = tuple[str, ...]

NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)'""", re.S | re.X
)
USE = re.compile(r"\b(pub(?:\([^)]*\))?\s+)?use\s+([^;<]+);")
INLINE_MODULE = re.compile(r"\bmod\s+\w+\s*\{")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


@dataclass
class Module:
    file: Path
    imports: set[Name]
    exports: dict[str, Name]


def leaves(tree: str) -> Iterator[tuple[str, Name]]:
    """The paths in a `use` tree, each with the name that it binds."""
    prefixes: list[Name] = [()]
    path: Name = ()
    for token in [*re.findall(r"as\s+\w+\s*(?=[,}]|$)|\w+|[{},*]", tree), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = ()
        elif token in ",}" or " " in token:
            if path:
                whole = prefixes[-1] + (() if path == ("self",) else path)
                yield (token.split()[1] if " " in token else whole[-1]), whole
            path = ()
            if token == "}":
                prefixes.pop()
        else:
            path += (token,)


def nesting(code: str, position: int) -> int:
    """The number of inline modules, such as `mod tests { .. }`, around a position."""
    depth = 0
    for opening in INLINE_MODULE.finditer(code, 0, position):
        braces = 1
        for brace in re.findall(r"[{}]", code[opening.end() : position]):
            braces += 1 if brace == "{" else -1
            if braces == 0:
                break
        depth += braces > 0
    return depth


def read(file: Path, name: Name) -> Module:
    code = NOT_CODE.sub(" ", file.read_text(encoding="utf-8"))
    bound = {child: (*name, child) for child in re.findall(r"\bmod\s+(\w+);", code)}

    def absolute(path: Name, position: int) -> Name | None:
        if path[0] == "crate":
            return path[1:]
        if path[0] in ("self", "super"):
            ups = max(0, path.count("super") - nesting(code, position))
            return name[: len(name) - ups] + tuple(part for part in path if part not in ("self", "super"))
        return bound[path[0]] + path[1:] if path[0] in bound else None

    module = Module(file, set(), {})
    body = USE.sub(lambda use: " " * len(use[0]), code)
    for use in USE.finditer(code):
        for alias, path in leaves(use[2]):
            if (target := absolute(path, use.start())) is None:
                continue
            bound[alias] = target
            if use[1]:
                module.exports[alias] = target
            passes_on_a_child = use[1] and target[: len(name)] == name
            if not passes_on_a_child or (alias != "*" and re.search(rf"(?<!mod )\b{alias}\b", body)):
                module.imports.add(target)
    for found in PATH.finditer(body):
        if (target := absolute(tuple(found[0].split("::")), found.start())) is not None:
            module.imports.add(target)
    return module


def home(modules: dict[Name, Module], path: Name) -> Name:
    """The module that defines what a path names. The root's re-exports are not followed."""
    owner = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in modules)
    rest = path[len(owner) :]
    export = modules[owner].exports.get(rest[0]) if owner and rest else None
    return owner if export is None or export == path else home(modules, export + rest[1:])


def faults(root: Path, layers: list[str]) -> Iterator[str]:
    modules = {}
    for file in sorted(root.rglob("*.rs")):
        name = file.relative_to(root).with_suffix("").parts
        if name != ("main",):
            name = name[:-1] if name[-1] == "mod" or name == ("lib",) else name
            modules[name] = read(file, name)
    if unlisted := sorted({name[0] for name in modules if name} - set(layers)):
        yield f"{root}: not among the layers in {Path(__file__).name}: {', '.join(unlisted)}"
        return

    graph: dict[Path, set[Path]] = {}
    for name, module in modules.items():
        for path in sorted(module.imports) if name else []:
            target, spelt = home(modules, path), "::".join(("crate", *path))
            if not target:
                yield f"{module.file}: {spelt} goes through the crate's root"
            elif layers.index(path[0]) > layers.index(name[0]):
                yield f"{module.file}: {spelt} is in a layer above {name[0]}"
            elif target != name:
                graph.setdefault(module.file, set()).add(modules[target].file)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        yield "an import cycle: " + " -> ".join(map(str, reversed(cycle.args[1])))


if __name__ == "__main__":
    found = [fault for root, layers in LAYERS.items() for fault in faults(Path(root), layers.split())]
    sys.exit("\n".join(found) or None)
