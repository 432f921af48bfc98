"""Measures `nmt serve` beside `nmt translate` and the Python API, and prints a Markdown table. Linux only.

    python scripts/benchmarks/serving.py MODEL valid.de

It starts its own server on 127.0.0.1. The clients run in this process, and so share the server's cores.

throughput  Clients that each send one line and wait for it, against `nmt translate` on a file of the same
            lines, less that command's start-up. They take turns.
latency     One client, against `Translator.translate` in this process. They take turns, line by line.
overload    Lists of 20 lines, as Weblate sends, at a fixed rate of ten times what the server can answer.
memory      The server's resident memory over many requests, each for the first three words of a line.

Every translation that is timed for throughput is compared with that of `nmt translate --protect`.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import nmt
from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import NMT, run_command
from nmt.cli.serve import KEY_VARIABLE
from nmt.storage.card import read_card
from nmt.system.threads import cpu_threads, usable_cores
from nmt.text.lines import read_lines

MEASURES = ("throughput", "latency", "overload", "memory")
CLIENTS, LIST_LINES, OVERLOAD = 16, 20, 10
ROUNDS = 3

Row = tuple[str, str]


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("model", type=Path)
    add("source", type=Path, help="one sentence on each line")
    add("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    add("--lines", type=int, default=8000, help="in each round of throughput; a tenth of it for latency")
    add("--seconds", type=float, default=15, help="of overload")
    add("--requests", type=int, default=100_000, help="for memory")
    add("--fast", action="store_true")
    return parser.parse_args(argv)


class Connection(asyncio.Protocol):
    """The least that an HTTP client can be, so that it leaves the cores to the server."""

    def connection_made(self, transport: Any) -> None:
        self.transport, self._received = transport, b""
        self._reply: asyncio.Future[tuple[int, Any]] | None = None

    def ask(self, request: bytes) -> "asyncio.Future[tuple[int, Any]]":
        self._reply = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._reply

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        if self._reply and ended and length and len(body) == int(length[1]):
            self._received = b""
            self._reply.set_result((int(head[9:12]), json.loads(body)))

    def connection_lost(self, error: Exception | None) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_exception(ConnectionError("the server closed a connection without an answer"))


class Bench:
    def __init__(self, arguments: argparse.Namespace, port: int, pid: int) -> None:
        self.arguments, self._port, self._pid = arguments, port, pid
        self.source = [line for line in read_lines(arguments.source) if line.strip()]
        self._langs = read_card(arguments.model).langs

    def request(self, q: str | list[str]) -> bytes:
        body = json.dumps({"q": q, "source": self._langs[0], "target": self._langs[1]}).encode()
        head = "POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body

    @asynccontextmanager
    async def connections(self, count: int) -> AsyncIterator[list[Connection]]:
        connect = asyncio.get_running_loop().create_connection
        opened = [(await connect(Connection, "127.0.0.1", self._port))[1] for _ in range(count)]
        try:
            yield opened
        finally:
            for connection in opened:
                connection.transport.close()

    async def served(self, texts: Sequence[str | list[str]]) -> tuple[float, list[Any]]:
        """The seconds that the clients take, and their translations."""
        waiting, answers = enumerate([self.request(q) for q in texts]), [None] * len(texts)

        async def client(connection: Connection) -> None:
            for index, request in waiting:
                status, reply = await connection.ask(request)
                if status != 200:
                    raise SystemExit(f"the server answered {status}: {reply}")
                answers[index] = reply["translatedText"]

        async with self.connections(CLIENTS) as connections:
            start = time.perf_counter()
            await asyncio.gather(*map(client, connections))
            return time.perf_counter() - start, answers

    def command(self, lines: Sequence[str], *flags: str) -> tuple[float, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "lines")).write_text("".join(f"{line}\n" for line in lines), "utf-8")
            done = run_command([*_nmt("translate", self.arguments), *flags, "-i", file])
            return done.seconds.wall, done.lines

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self._pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    async def throughput(self) -> list[Row]:
        lines = list(islice(cycle(self.source), self.arguments.lines))
        await self.served(lines[:200])
        theirs, ours, equal = [], [], 0
        _, expected = self.command(lines, "--protect")
        for _ in range(ROUNDS):
            theirs.append(len(lines) / (self.command(lines)[0] - self.command(lines[:1])[0]))
            seconds, answers = await self.served(lines)
            ours.append(len(lines) / seconds)
            equal += sum(one == other for one, other in zip(answers, expected, strict=True))
        shares = sorted(one / other for one, other in zip(ours, theirs, strict=True))
        share = f"{statistics.median(shares):.0%} ({shares[0]:.0%} to {shares[-1]:.0%} in {ROUNDS} rounds)"
        return [
            ("`nmt translate`, without its start-up", f"{statistics.median(theirs):,.0f} sentences/s"),
            (f"{CLIENTS} clients", f"{statistics.median(ours):,.0f} sentences/s: {share}"),
            ("Answers that equal `--protect`'s", f"{equal:,} of {ROUNDS * len(lines):,}"),
        ]

    async def latency(self) -> list[Row]:
        translator = nmt.Translator.load(self.arguments.model, device="cpu", fast=self.arguments.fast)
        direct, added = [], []
        async with self.connections(1) as (connection,):
            for line in islice(cycle(self.source), max(self.arguments.lines // 10, 2)):
                start = time.perf_counter()
                translator.translate([line], protect=True)
                middle = time.perf_counter()
                status, reply = await connection.ask(self.request(line))
                if status != 200:
                    raise SystemExit(f"the server answered {status}: {reply}")
                direct.append(middle - start)
                added.append(time.perf_counter() - middle - direct[-1])
        return [
            ("One sentence through the API", _spread(direct)),
            ("One client waits longer by", _spread(added)),
        ]

    async def overload(self) -> list[Row]:
        lines = cycle(self.source)
        lists = [list(islice(lines, LIST_LINES)) for _ in range(max(self.arguments.lines // LIST_LINES, 1))]
        capacity = len(lists) / (await self.served(lists))[0]
        requests, before = cycle([self.request(q) for q in lists]), self.megabytes()
        waits: dict[int, list[float]] = {200: [], 429: []}
        statuses = Counter[int]()

        async def send(idle: "asyncio.Queue[Connection]", due: float) -> None:
            """A wait counts from when the request was due, so a client that lags hides nothing."""
            connection = await idle.get()
            status, _ = await connection.ask(next(requests))
            idle.put_nowait(connection)
            statuses[status] += 1
            waits.get(status, []).append(time.perf_counter() - due)

        async with self.connections(600) as connections:
            idle = asyncio.Queue[Connection]()
            for connection in connections:
                idle.put_nowait(connection)
            start, count = time.perf_counter(), max(round(OVERLOAD * capacity * self.arguments.seconds), 1)
            async with asyncio.TaskGroup() as group:
                for number in range(count):
                    due = start + number / (OVERLOAD * capacity)
                    await asyncio.sleep(max(due - time.perf_counter(), 0))
                    group.create_task(send(idle, due))
            seconds, after = time.perf_counter() - start, self.megabytes()
        others = count - statuses[200] - statuses[429]
        return [
            (f"Lists of {LIST_LINES} that it can answer", f"{capacity:,.0f} a second"),
            (
                f"At {OVERLOAD} times that, of {count:,} requests",
                f"{statuses[200]:,} answered ({statuses[200] / seconds:,.0f} a second), "
                f"{statuses[429]:,} refused, {others:,} failed",
            ),
            ("A refusal comes after", _spread(waits[429])),
            ("An answer comes after", _spread(waits[200])),
            ("Memory before and after the overload", f"{before:.1f} MB, {after:.1f} MB"),
        ]

    async def memory(self) -> list[Row]:
        """No two requests are the same, so that a cache would show."""
        tenth, lines, sizes = max(self.arguments.requests // 10, 1), cycle(self.source), []
        for done in range(0, 10 * tenth, tenth):
            numbered = zip(range(done, done + tenth), lines, strict=False)
            await self.served(
                [f"{' '.join(line.split()[:3])} <x id='{number}'/>" for number, line in numbered]
            )
            sizes.append(f"{self.megabytes():.1f}")
        return [(f"Memory after each {tenth:,} of {10 * tenth:,} requests", f"{', '.join(sizes)} MB")]


def _spread(seconds: list[float]) -> str:
    if not seconds:
        return "none came"
    median, high = (1000 * sorted(seconds)[int(share * len(seconds))] for share in (0.5, 0.99))
    return f"{median:,.1f} ms (median); {high:,.1f} ms (99th percentile)"


def _nmt(command: str, arguments: argparse.Namespace) -> list[str]:
    words = [*NMT, command, str(arguments.model), "--device=cpu"]
    return [*words, "--fast"] if arguments.fast else words


@contextmanager
def server(arguments: argparse.Namespace) -> Iterator[tuple[int, int]]:
    """Its port and its process's id."""
    environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    words = [*_nmt("serve", arguments), "--port=0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            for line in process.stderr or ():
                if found := re.match(r"Serving .*:(\d+)$", line):
                    yield int(found[1]), process.pid
                    return
                print(line, end="", file=sys.stderr)
            raise SystemExit("the server did not start")
        finally:
            process.terminate()
            process.communicate()


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse_arguments(argv)
    with server(arguments) as (port, pid):
        bench = Bench(arguments, port, pid)
        print(
            f"{processor_name()}, {cpu_threads()} threads; {usable_cores()} cores for server and clients.\n"
        )
        print(header("Measure", "Result", labels=2))
        for measure in arguments.measures:
            for name, result in asyncio.run(getattr(bench, measure)()):
                print(row(name, result))


if __name__ == "__main__":
    sys.exit(exit_status(main))
