import ast
from collections import Counter
from pathlib import Path

import nmt


def test_a_class_name_means_one_thing():
    trees = [ast.parse(path.read_bytes()) for path in Path(nmt.__file__).parent.rglob("*.py")]
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_types_that_callers_receive_are_exported(unbroken):
    result = nmt.train(out=unbroken)
    translator, evaluation = nmt.Translator.load(unbroken), nmt.evaluate(["a b"], ["a c"], worst=1)
    received = [result, result.samples[0], next(translator.search(["eins"]))[0]]
    received += [next(translator.score(["eins"], ["one"])), evaluation, evaluation.scores["bleu"]]
    for value in [*received, evaluation.by_length[0], evaluation.worst[0]]:
        assert getattr(nmt, type(value).__name__) is type(value)
    assert issubclass(nmt.UsageError, ValueError) and issubclass(nmt.RunError, RuntimeError)
    assert all(hasattr(nmt, name) for name in nmt.__all__) and "Stopped" in nmt.__all__
    assert not hasattr(nmt, "Scorer")
