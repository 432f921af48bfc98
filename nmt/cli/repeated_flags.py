"""argparse keeps only the last value of a flag that is given twice. This says so."""

import argparse
import logging
import shlex
from typing import Any

log = logging.getLogger(__name__)


class StoreAndWarn(argparse.Action):
    """Takes the place of the usual action, `store`."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        flag: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault("_given", {})
        if flag and given.get(self.dest, values) != values:
            earlier, later = (_as_typed(value) for value in (given[self.dest], values))
            log.warning(f"{flag} {earlier} is ignored: the flag is given again, as {flag} {later}")
        given[self.dest] = values
        setattr(namespace, self.dest, values)


def _as_typed(value: object) -> str:
    return shlex.join(map(str, value if isinstance(value, list) else [value]))
