"""`nmt inspect`: says what a model is."""

import argparse

EXAMPLE = """\
nmt inspect runs/demo
nmt inspect runs/demo --dot | dot -Tsvg > network.svg"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a run folder or a model folder")
    parser.add_argument("--dot", action="store_true", help="print the network as a Graphviz graph")


def run(arguments: argparse.Namespace) -> None:
    from nmt.reporting.description import describe
    from nmt.reporting.graph import dot_graph
    from nmt.storage.model_folder import StoredModel

    model = StoredModel(arguments.model)
    print(dot_graph(model) if arguments.dot else describe(model))
    if not arguments.dot and model.ranking().choice:
        print(
            f"{'Phrases':<16}{len(model.phrases().table.lengths):,}, ranked with the network's translations"
        )
