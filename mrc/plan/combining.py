"""When a declared combiner makes no difference."""

import ast

from mrc.analysis.facts import Facts


def is_same_fold(facts: Facts) -> bool:
    """Whether the combiner is one sum or extreme of the values, and the reducer begins with it."""
    partial, whole = facts.folds.get("combiner"), facts.folds.get("reducer")
    if not (partial and whole and partial.bare) or facts.effects["combiner"].other:
        return False
    both = partial.accumulators + whole.accumulators
    kinds = ["sum" if each.kind == "add" else each.kind for each in both]
    plain = all(repr(each.start) == "0" and not each.by_component for each in both)
    same = kinds == kinds[:1] * 2 and kinds[0] != "count"
    return same and plain and takes_values_whole(whole.source)


def takes_values_whole(fold_source: str) -> bool:
    """Whether a fold's only term is the value itself."""
    terms = next(
        node for node in ast.parse(fold_source).body if getattr(node, "name", "") == "terms"
    )
    match terms:
        case ast.FunctionDef(
            args=ast.arguments(args=[_, value]), body=[ast.Return(ast.Tuple([ast.Name(name)]))]
        ):
            return name == value.arg
    return False
