"""`nmt recipes`"""

import argparse

from nmt.config.recipes import built_in_recipes, read_recipe
from nmt.errors import UsageError

EXAMPLE = """\
nmt recipes
nmt recipes cpu > mine.yaml"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the recipe to print")


def run(arguments: argparse.Namespace) -> None:
    recipes = built_in_recipes()
    if arguments.name is None:
        width = max(map(len, recipes), default=0)
        for name, path in recipes.items():
            print(f"{name:<{width}}  {read_recipe(path).values.get('description', '')}")
    elif arguments.name.lower() in recipes:
        print(recipes[arguments.name.lower()].read_text(encoding="utf-8"), end="")
    else:
        raise UsageError(f"no built-in recipe is called {arguments.name}; they are {', '.join(recipes)}")
