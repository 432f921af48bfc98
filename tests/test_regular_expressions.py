"""Before Python 3.11.5, as in Debian 12, `(?:ab)*+` keeps the `a` of a failed round. `(?>ab)*+` does not."""

import importlib
import pkgutil
import re

import nmt

ONE_STEP = {"LITERAL", "NOT_LITERAL", "ANY", "IN", "ATOMIC_GROUP"}


def is_unsafe(node):
    if not isinstance(node, tuple | list | re._parser.SubPattern):
        return False
    if isinstance(node, tuple) and node[0] is re._parser.POSSESSIVE_REPEAT:
        body = node[1][2]
        if len(body) > 1 or body[0][0].name not in ONE_STEP:
            return True
    return any(map(is_unsafe, node))


def test_a_possessive_repeat_of_several_steps_is_of_an_atomic_group():
    assert is_unsafe(re._parser.parse("x(y|(?:ab)*+)"))
    modules = pkgutil.walk_packages(nmt.__path__, "nmt.")
    names = [each.name for each in modules if not re.search("backends|__main__", each.name)]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if isinstance(value, re.Pattern)]
    assert len(patterns) > 50
    assert [each for each in patterns if is_unsafe(re._parser.parse(each.pattern, each.flags))] == []
