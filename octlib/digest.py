"""A hash of values *and of the code they run*, for cache keys.

A function is hashed by its bytecode, constants, defaults and closure, and by every global that it
reads, recursively. That needs no source file, so it covers classes defined in a notebook cell, and it
ignores comments and line numbers. Installed libraries are hashed by name and version instead.
Any other object is hashed by its content, or refused.
"""

import copyreg
import dis
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, GetSetDescriptorType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from octlib.errors import OctlibError

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, type(...))
_CALLABLE_MEMBERS = (FunctionType, staticmethod, classmethod, property, cached_property)


def digest(*things: Any) -> str:
    """32 hexadecimal digits that change whenever the things, or code that they reach, change."""
    hasher = _Hasher()
    hasher.feed(things)
    return hasher.hash.hexdigest()[:32]


@cache
def _library(module: str | None) -> str | None:
    """The name and version of the installed library that owns a module. None for our or a user's code."""
    top = (module or "builtins").partition(".")[0]
    package = sys.modules.get(top)
    if top in sys.stdlib_module_names:
        return top
    file = Path(getattr(package, "__file__", None) or "")
    beside = file.parent.parent if file.name == "__init__.py" else file.parent
    installed = re.search("(site|dist)-packages", str(file)) or (
        file.name and any(beside.glob("*.dist-info"))
    )
    if installed and top not in ("octlib", "__main__"):
        return f"{top} {getattr(package, '__version__', '')}"
    return None


@cache
def _names(code: CodeType) -> tuple[list[str], list[str], list[str]]:
    """The globals that code reads, the modules it imports and all the names it uses, nested code included."""
    steps = list(dis.get_instructions(code))
    reads = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    imports = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
    used = list(code.co_names)
    for inner in (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)):
        reads = reads + inner[0]
        imports = imports + inner[1]
        used = used + inner[2]
    return reads, imports, used


def _closure(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _layer_parts(layer: Any) -> Any:
    """Of a torch module. Its hooks are filed under a running number, which says nothing."""
    plain = {name: value for name, value in vars(layer).items() if "_hook" not in name}
    hooks = {name: own for name, own in vars(layer).items() if "_hook" in name and isinstance(own, dict)}
    return type(layer), plain, {name: list(own.values()) for name, own in hooks.items() if own}


def _content(thing: Any) -> Any:
    """What a copy of a library's object would be made from."""
    reduce = copyreg.dispatch_table.get(type(thing))
    try:
        recipe = reduce(thing) if reduce else thing.__reduce_ex__(4)
    except TypeError:
        raise OctlibError(
            f"A job uses a {type(thing).__name__}, whose content cannot be read, so a cached training could "
            "be mistaken for it. Use numbers, lists, arrays or functions in its place."
        ) from None
    if isinstance(recipe, str):
        return type(thing), recipe
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


class _Hasher:
    """Walks through objects, and feeds their content to one hash."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.seen: dict[int, tuple[int, Any]] = {}

    def tag(self, *words: object) -> None:
        self.hash.update(repr(words).encode())

    def feed(self, thing: Any) -> None:
        if isinstance(thing, _PLAIN):
            self.tag(thing)
        elif isinstance(thing, np.ndarray) and thing.dtype != object:
            self.tag(thing.dtype.str, thing.shape)
            self.hash.update(np.ascontiguousarray(thing).data)
        elif isinstance(thing, np.ndarray):
            self.feed((thing.shape, thing.ravel().tolist()))
        elif isinstance(thing, list | tuple):
            self.tag("sequence", len(thing))
            for item in thing:
                self.feed(item)
        elif isinstance(thing, set | frozenset):
            self.tag(sorted(digest(item) for item in thing))
        elif isinstance(thing, dict | MappingProxyType):
            self.feed(list(thing.items()))
        elif id(thing) in self.seen:
            self.tag("again", self.seen[id(thing)][0])
        else:
            self.seen[id(thing)] = (len(self.seen), thing)
            self.feed(self.parts(thing))

    def parts(self, thing: Any) -> Any:
        """What decides an object's behaviour."""
        match thing:
            case FunctionType():
                return self.function_parts(thing)
            case CodeType():
                return thing.co_code, thing.co_names, thing.co_consts
            case type():
                return self.class_parts(thing)
            case ModuleType():
                return thing.__name__, _library(thing.__name__)
            case partial():
                return thing.func, thing.args, thing.keywords
            case MethodType():
                return thing.__func__, thing.__self__
            case staticmethod() | classmethod():
                return thing.__func__
            case property():
                return thing.fget
            case cached_property():
                return thing.func
            case GetSetDescriptorType():  # an attribute of a class that is written in C
                return thing.__qualname__
        if type(thing).__name__ == "RemovableHandle":  # holds only the running number of a torch hook
            return type(thing)
        if hasattr(thing, "__wrapped__"):  # compiled or memoised: what matters is the function inside
            return type(thing), thing.__wrapped__
        if hasattr(type(thing), "requires_grad"):
            return str(thing.dtype), thing.requires_grad, thing.detach().cpu().double().numpy()
        if hasattr(type(thing), "named_modules"):
            return _layer_parts(thing)
        if hasattr(type(thing), "to_numpy"):  # of pandas, whose own copies carry caches
            labels = [axis.to_numpy() for axis in getattr(thing, "axes", ())]
            return type(thing), labels, thing.to_numpy()
        return _content(thing)

    def function_parts(self, function: FunctionType) -> Any:
        if library := _library(function.__globals__.get("__name__")):
            inside = getattr(function, "__wrapped__", None) or _closure(function)
            return library, function.__qualname__, inside
        code = function.__code__
        scope = function.__globals__
        reads, imports, used = _names(code)
        reached = [scope[name] for name in reads if name in scope] + [import_module(name) for name in imports]
        for module in reached:  # grows as it goes, to follow `package.module.function`
            if isinstance(module, ModuleType) and not _library(module.__name__):
                members = (vars(module)[name] for name in used if name in vars(module))
                reached += [member for member in members if not any(member is old for old in reached)]
        constants = [value for value in code.co_consts if value is not function.__doc__]
        defaults = function.__defaults__, function.__kwdefaults__
        return code.co_code, code.co_names, constants, defaults, _closure(function), reached

    def class_parts(self, cls: type) -> Any:
        if library := _library(cls.__module__):
            return library, cls.__qualname__
        generated = ("__repr__", "__annotate_func__", "_abc_impl")
        members = {
            name: member
            for name, member in vars(cls).items()
            if name not in generated and (isinstance(member, _CALLABLE_MEMBERS) or not name.startswith("__"))
        }
        return cls.__bases__, members
