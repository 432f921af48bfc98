"""`nmt serve`: models behind LibreTranslate's and Apertium APy's protocols."""

import argparse
import logging
import os
import re
import signal
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.cli.flags import add_translation_flags, asked_options
from nmt.cli.streams import add_machine_arguments, use_threads
from nmt.errors import Stopped, UsageError
from nmt.storage.card import read_card
from nmt.system.devices import device_name
from nmt.system.extras import require_extra
from nmt.system.stopping import holding_work, stop_signals
from nmt.system.terminal import logging_at
from nmt.system.threads import cpu_threads
from nmt.text.languages import any_language_of
from nmt.text.lines import read_lines

if TYPE_CHECKING:
    from nmt.serve.guard import Access
    from nmt.serve.pairs import ServedPair
    from nmt.translate.translator import Translator

log = logging.getLogger(__name__)

EXAMPLE = """\
nmt serve runs/de-en runs/en-de
curl localhost:5000/translate -d source=de -d target=en --data-urlencode "q=Ein Hund."
nmt serve runs/de-en runs/en-de --glossary de:en=terms.tsv"""

KEY_VARIABLE = "NMT_API_KEY"
BATCH_SENTENCES = {"cpu": 32, "cuda": 512}
FOR_PAIR = re.compile(r"([\w@-]+):([\w@-]+)=(.+)")
USUAL_PORT = re.compile(r"^(http:.*):80$|^(https:.*):443$")
ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt serve MODEL... [--host 127.0.0.1] [--port 5000] [options]"
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="Run or model folder; each serves its own languages.")
    add(
        "--pair",
        nargs="+",
        action="append",
        default=[],
        metavar="WORD",
        help="MODEL SOURCE TARGET [TAG]: serve a model under these codes, with this tag.",
    )
    add = parser.add_argument_group("access").add_argument
    add("--host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 opens it to other machines.")
    add("--port", type=int, default=5000, metavar="N", help="Default: 5000. With 0, any free one.")
    add("--api-key-file", type=Path, metavar="FILE", help=f"Holds the key; else ${KEY_VARIABLE} does.")
    add("--allow-host", action="append", default=[], metavar="NAME", help="A name to answer to, if keyless.")
    add("--allow-origin", action="append", default=[], metavar="URL", help="A site that may call it, or *.")
    add("--access-log", action="store_true", help="Log each request's route, status and time.")
    group = parser.add_argument_group("translation")
    add = group.add_argument
    for flag, what in (("--glossary", "Terms to enforce"), ("--memory", "A translation memory")):
        add(flag, action="append", default=[], metavar="[SOURCE:TARGET=]FILE", help=f"{what}, for one pair.")
    add("--corrections", type=Path, metavar="FILE", help="Keep them in this TMX, not in each run's own.")
    add_translation_flags(parser, but=("n_best", "glossary", "memory"))
    add_machine_arguments(group, "Of glossaries and memories.")


def run(arguments: argparse.Namespace) -> None:
    require_extra("nmt serve", "serve")
    from nmt.serve.batching import BatchQueue
    from nmt.serve.connections import listen, new_server
    from nmt.serve.limits import ServerLimits
    from nmt.serve.service import Service
    from nmt.translate.translator import is_native

    use_threads(arguments.threads)
    with listen(arguments.host, arguments.port) as listener:
        address, port = listener.getsockname()[:2]
        access = _access(arguments, ip_address(address).is_loopback)
        pairs = _pairs(arguments)
        with logging_at(logging.ERROR):  # the line is not the user's
            for pair in pairs:
                pair.warm_up()
        # Native batches run side by side, one on each thread. PyTorch takes one at a time, on all of them.
        workers = cpu_threads() if any(is_native(pair.translator) for pair in pairs) else 1
        device = "cpu" if arguments.fast else device_name(arguments.device).partition(":")[0]
        service = Service(pairs, BatchQueue(workers, BATCH_SENTENCES[device]), access, ServerLimits())
        server, signals = new_server(service), list[int]()
        if access.key is None and not ip_address(address).is_loopback:
            log.warning(
                f"anyone who can reach {address} can use this server, since it has no API key; "
                f"set {KEY_VARIABLE} or give --api-key-file"
            )
        for file, pair in {pair.corrections.path: pair for pair in pairs if pair.corrections}.items():
            reason = service.why_not_saved(pair, ())
            log.info(f"Corrections are not saved. {reason}" if reason else f"Corrections go to {file}")

        def note(number: int, _: object) -> None:
            signals.append(number)
            server.should_exit = True

        for number in stop_signals():
            signal.signal(number, note)
        host = f"[{address}]" if ":" in address else address
        log.info(f"Serving {service.pair_names} at http://{host}:{port}")
        _log_no_text(arguments.access_log)
        try:
            with holding_work():
                server.run([listener])
        finally:
            service.close()
    if signals:
        raise Stopped(signals[-1], "Stopped serving.")


def _log_no_text(requests: bool) -> None:
    """Warnings of the formats and of libraries may quote a user's text or name a user's file."""
    for name in ("", "nmt"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("nmt.serve").setLevel(logging.INFO if requests else logging.WARNING)


def _access(arguments: argparse.Namespace, is_loopback: bool) -> "Access":
    from nmt.serve.guard import Access

    file, key = arguments.api_key_file, os.environ.get(KEY_VARIABLE)
    key = "\n".join(read_lines(file)) if file else key
    if key is not None and not re.fullmatch(r"[!-~]+", key := key.strip()):
        raise UsageError(f"{file or KEY_VARIABLE} must hold one key, of ASCII characters without spaces")
    origins = [USUAL_PORT.sub(r"\1\2", origin.lower().rstrip("/")) for origin in arguments.allow_origin]
    if wrong := [origin for origin in origins if not ORIGIN.fullmatch(origin)]:
        raise UsageError(f"--allow-origin {wrong[0]}: give a scheme and a host, as in https://example.org")
    if wrong := [name for name in arguments.allow_host if not re.fullmatch(r"[\w.-]+", name)]:
        raise UsageError(f"--allow-host {wrong[0]}: give a name alone, as in mt.example.org")
    hosts = {name.lower().rstrip(".") for name in (arguments.host, *arguments.allow_host)}
    return Access(key, hosts, origins, is_shared=bool(arguments.allow_host) or not is_loopback)


def _pairs(arguments: argparse.Namespace) -> list["ServedPair"]:
    from nmt.serve.pairs import ServedPair, directions_of, renamed

    if file := arguments.corrections:
        if file.suffix.lower() != ".tmx" or file.is_dir() or not file.parent.is_dir():
            raise UsageError(f"--corrections {file}: name a .tmx file, in a folder that exists")
        if arguments.raw or arguments.prefix:
            raise UsageError("--corrections cannot be used with --raw or --prefix, which use no memory")
    loaded = _translators(arguments)
    wanted = [
        (name, each)
        for name in arguments.models
        for each in directions_of(loaded[name], name, arguments.to, arguments.tag)
    ]
    for name, (source, target, _) in wanted:
        if not (any_language_of(source) and any_language_of(target)):
            log.warning(
                f"{name} calls its languages {source} and {target}, which tools will not ask for; "
                f"name them with --pair {name} SOURCE TARGET"
            )
    wanted += [(name, renamed(loaded[name], *rest)) for name, *rest in arguments.pair]
    served: dict[str, str] = {}
    for name, (source, target, _) in wanted:
        if (pair := _spelled(source, target)) in served:
            raise UsageError(
                f"both {served[pair]} and {name} translate {source} to {target}; "
                "leave one out, or give it other codes with --pair"
            )
        served[pair] = name
    glossaries = _files_by_pair("--glossary", arguments.glossary, list(served))
    memories = _files_by_pair("--memory", arguments.memory, list(served))
    pairs = []
    for (name, direction), terms, memory in zip(wanted, glossaries, memories, strict=True):
        if len(terms) > 1:
            raise UsageError(f"--glossary: {direction.source} to {direction.target} can have only one")
        options = {"glossary": terms[0] if terms else None, "memory": memory, "encoding": arguments.encoding}
        options["corrections"] = arguments.corrections
        pairs.append(ServedPair(loaded[name], direction, asked_options(arguments) | options))
    return pairs


def _translators(arguments: argparse.Namespace) -> dict[str, "Translator"]:
    from nmt.translate.translator import Translator

    for words in arguments.pair:
        if len(words) not in (3, 4) or not all(re.fullmatch(r"[\w@-]{1,35}", code) for code in words[1:3]):
            raise UsageError(f"--pair {' '.join(words)}: give MODEL SOURCE TARGET, and perhaps TAG")
    names = dict.fromkeys([*arguments.models, *(words[0] for words in arguments.pair)])
    if not names:
        raise UsageError("name at least one model (see `nmt serve --help`)")
    for name in names:
        read_card(name)  # refuses before anything slow
    return {name: Translator.load(name, device=arguments.device, fast=arguments.fast) for name in names}


def _spelled(source: str, target: str) -> str:
    return f"{source}:{target}".lower().replace("_", "-")


def _files_by_pair(flag: str, values: list[str], served: list[str]) -> list[list[Path]]:
    """A table need not name its languages, so it is never guessed which of several pairs a file is for."""
    files: dict[str, list[Path]] = {pair: [] for pair in served}
    for value in values:
        named = FOR_PAIR.fullmatch(value)
        pair = _spelled(named[1], named[2]) if named else next(iter(files))
        if pair not in files or (not named and len(files) > 1):
            raise UsageError(
                f"{flag} {value}: name one of the served pairs, {', '.join(files)}, "
                f"as in {flag} {next(iter(files))}={named[3] if named else value}"
            )
        files[pair].append(Path(named[3] if named else value))
    return list(files.values())
