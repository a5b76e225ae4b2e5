"""Gives sets an order that we choose. Real Python picks a new one in each run, so replay tries two."""

import ast
from typing import Any


def watch_sets(own: Any, backwards: bool, saw_order: Any) -> Any:
    """Gives a function that compiles a script so that each set reports being walked. `own` holds its builtins."""

    def watched(base: Any) -> Any:
        def walk(items: Any) -> Any:
            if len(items) > 1:
                saw_order()
            return iter(sorted(base.__iter__(items), key=repr, reverse=backwards))

        def pop(items: Any) -> Any:
            for first in walk(items):
                items.remove(first)
                return first
            raise KeyError("pop from an empty set")

        def show(items: Any) -> str:
            return "{" + ", ".join(map(repr, items)) + "}" if items else base.__name__ + "()"

        return type(base.__name__, (base,), {"__iter__": walk, "pop": pop, "__repr__": show})

    kinds = {base: watched(base) for base in (set, frozenset)}
    own.update(set=kinds[set], frozenset=kinds[frozenset])
    own["__watched__"] = lambda value: kinds[type(value)](value) if type(value) in kinds else value

    class Wrapper(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            node = self.generic_visit(node)
            method = getattr(getattr(node, "func", None), "attr", "")
            is_operation = isinstance(node, ast.BinOp) and type(node.op) in (ast.Sub, ast.BitAnd, ast.BitOr, ast.BitXor)
            makes_set = method in ("union", "intersection", "difference", "symmetric_difference", "copy")
            if is_operation or makes_set or isinstance(node, (ast.Set, ast.SetComp)):
                wrapper = ast.copy_location(ast.Name("__watched__", ast.Load()), node)
                return ast.copy_location(ast.Call(wrapper, [node], []), node)
            return node

    return lambda source, name: compile(Wrapper().visit(ast.parse(source)), name, "exec")
