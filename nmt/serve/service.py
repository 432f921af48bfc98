"""What both protocols and the page ask for: a pair, a place in the queue, and translations."""

import asyncio
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, TypeVar

from starlette.requests import Request

from nmt.documents.formats import DocumentJob, Review
from nmt.errors import UsageError
from nmt.serve.batching import BatchQueue
from nmt.serve.fields import Fields, Upload, read_fields
from nmt.serve.guard import Access
from nmt.serve.limits import SHORT_REQUEST, ServerLimits
from nmt.serve.pairs import Detected, ServedPair, SourceDetector, matching_codes
from nmt.serve.refusals import Refusal, busy, failure
from nmt.translate.one_way import Stages
from nmt.translate.results import Origin

AUTO = "auto"
LINE, LINE_END = re.compile(r"[^\r\n]+"), re.compile(r"\r\n?|\n")

Result = TypeVar("Result")
ENTRY_BYTES = 2_000  # what even an empty document costs


class Downloads:
    def __init__(self, limits: ServerLimits) -> None:
        self._room, self._seconds = limits.download_bytes, limits.download_seconds
        self._files: dict[str, Upload] = {}

    def check_room(self, size: int) -> None:
        if size + ENTRY_BYTES > self._room:
            raise busy("it holds too many translated documents")

    def add(self, file: Upload) -> str:
        self.check_room(len(file.content))
        name = secrets.token_urlsafe(24) + PurePath(file.name).suffix.lower()
        self._files[name] = file
        self._room -= len(file.content) + ENTRY_BYTES
        asyncio.get_running_loop().call_later(self._seconds, self._expire, name)
        return name

    def get(self, name: str) -> Upload:
        if name not in self._files:
            raise Refusal(404, f"No such download; each expires after {self._seconds / 60:g} minutes.")
        return self._files[name]

    def _expire(self, name: str) -> None:
        self._room += len(self._files.pop(name).content) + ENTRY_BYTES


class Service:
    def __init__(
        self, pairs: Sequence[ServedPair], queue: BatchQueue, access: Access, limits: ServerLimits
    ) -> None:
        self.pairs, self.queue, self.access, self.limits = pairs, queue, access, limits
        self.pair_names = ", ".join(f"{pair.source} to {pair.target}" for pair in pairs)
        self.detector, self.downloads = SourceDetector(pairs), Downloads(limits)
        self.requests = self.characters = self.documents = 0  # in hand
        self.threads = ThreadPoolExecutor(limits.requests + limits.documents, "nmt-file")
        self.name = secrets.token_hex(8)  # by which a page sees that the server has been started again

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.queue.close()

    def choose(self, source: str, target: str, text: str) -> tuple[ServedPair | None, Detected | None]:
        """No pair is needed for a text that is detected to be in the target language."""
        if source.lower() != AUTO:
            return self.pair(source, target), None
        ranked = self.detector.detect(text)
        best = ranked[0]
        for detected in ranked:
            if detected.confidence == best.confidence and (pair := self._find(detected.language, target)):
                return pair, detected
        if matching_codes(target, [best.language]) and any(self._find(e.language, target) for e in ranked):
            return None, best
        return self.pair(best.language, target), best

    def pair(self, source: str, target: str) -> ServedPair:
        if pair := self._find(source, target):
            return pair
        asked = f"{source[:35]} to {target[:35]}"
        raise Refusal(400, f"{asked} is not supported; this server has {self.pair_names}.")

    def _find(self, source: str, target: str) -> ServedPair | None:
        for code in matching_codes(source, [pair.source for pair in self.pairs]):
            onward = {pair.target: pair for pair in self.pairs if pair.source == code}
            if targets := matching_codes(target, onward):
                return onward[targets[0]]
        return None

    def why_not_saved(self, pair: ServedPair, headers: Iterable[str]) -> str | None:
        """What keeps a client's corrections from being saved, if anything."""
        if not self.access.trusts(headers):
            return "Others can reach this server, so it saves corrections only if it is started with a key."
        if not pair.corrections:
            return "This server keeps no corrections for these languages; see --corrections."
        return None if pair.corrections.is_writable() else "This server's file of corrections is read-only."

    @contextmanager
    def admitted(self, texts: Sequence[str], client: str = "") -> Iterator[None]:
        """Refuses a request that is too large, or that finds the queue full. `client` is its user agent."""
        limits, size = self.limits, sum(map(len, texts))
        if len(texts) > limits.texts:
            raise Refusal(400, f"The request has {len(texts):,} texts, and the limit is {limits.texts:,}.")
        if size > limits.characters:
            raise Refusal(400, f"The text has {size:,} characters, and the limit is {limits.characters:,}.")
        if self.requests >= limits.requests:
            raise busy(f"it has {self.requests:,} requests in hand")
        if size > SHORT_REQUEST and self.characters + size > limits.queued_characters:
            raise busy(f"it has {self.characters:,} characters in hand")
        patience = limits.weblate_seconds if client.startswith("Weblate/") else limits.waiting_seconds
        if (seconds := self.queue.expected_wait(texts)) > patience:
            raise busy(f"its queue is {seconds:.0f} s long")
        self.requests, self.characters = self.requests + 1, self.characters + size
        try:
            yield
        finally:
            self.requests, self.characters = self.requests - 1, self.characters - size

    async def translate(self, pair: ServedPair, texts: Sequence[str]) -> tuple[list[str], list[list[Origin]]]:
        """Each text with its line ends as they were, and the origin of each of its lines."""
        found = await self._by_line(pair.texts, texts)
        origins = [[found.get(line, ("", "machine"))[1] for line in LINE_END.split(text)] for text in texts]
        return [LINE.sub(lambda line: found[line[0]][0], text) for text in texts], origins

    async def alternatives(self, pair: ServedPair, best: dict[str, str], count: int) -> dict[str, list[str]]:
        """To each text's `best`, from a search of their own. A text's nth joins each line's nth."""
        found = await self._by_line(pair.n_best[count + 1], best)

        def joined(text: str, rank: int) -> str:
            return LINE.sub(lambda line: found[line[0]][: rank + 1][-1].text, text)

        ranked = {text: dict.fromkeys(joined(text, rank) for rank in range(count + 1)) for text in best}
        return {text: [each for each in ranked[text] if each != best[text]][:count] for text in best}

    async def _by_line(self, stages: Stages, texts: Iterable[str]) -> dict[str, Any]:
        lines = list(dict.fromkeys(line for text in texts for line in LINE.findall(text)))
        return dict(zip(lines, await self.queue.run(stages, lines), strict=True))

    async def read(self, work: Callable[[DocumentJob], Result], name: str, pair: ServedPair) -> Result:
        """Runs a format's code in a thread, while its lines take their turns in the queue.

        If the client leaves, this still waits for the thread, which stops at its next line, so that the
        request goes on counting against the limits.
        """
        loop, left, review = asyncio.get_running_loop(), False, Review()
        allowed = self.limits.document_characters
        waiting: set[asyncio.Task[object]] = set()

        async def queued(lines: Sequence[str]) -> list[Any]:
            if left or not (task := asyncio.current_task()):
                raise asyncio.CancelledError
            waiting.add(task)
            try:
                return await self.queue.run(pair.passages, lines)
            except Exception as error:  # or it would pass for the document's
                raise failure(error) from None

        def translate(lines: Sequence[str]) -> list[str]:
            nonlocal allowed
            if (allowed := allowed - sum(map(len, lines))) < 0:
                limit = self.limits.document_characters
                raise Refusal(400, f"{name} has more text than the limit of {limit:,} characters")
            return review.texts_of(lines, asyncio.run_coroutine_threadsafe(queued(lines), loop).result())

        job = DocumentJob(name, translate, pair.source, pair.target, review=review)
        reading = loop.run_in_executor(self.threads, work, job)
        try:
            return await asyncio.shield(reading)
        except UsageError as error:
            raise Refusal(400, str(error).replace("--encoding", "the field `encoding`")) from None
        except asyncio.CancelledError:
            left = True
            for task in waiting:
                task.cancel()
            await asyncio.gather(reading, return_exceptions=True)
            raise

    @contextmanager
    def admitted_document(self) -> Iterator[None]:
        if self.documents >= self.limits.documents:
            raise busy(f"it has {self.documents:,} documents in hand")
        self.documents += 1
        try:
            yield
        finally:
            self.documents -= 1


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def read_request(request: Request) -> tuple[Service, Fields]:
    """Refuses one that lacks the server's key."""
    service, fields = service_of(request), await read_fields(request)
    if request.scope["path"] == "/translate":  # which both protocols have
        request.scope["dialect"] = "apy" if "langpair" in fields else "libretranslate"
    service.access.check_key(request.headers, fields)
    return service, fields
