"""One sitting of a run: builds the network and its helpers, trains, tests, and frees everything."""

import copy
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain

import torch

from nmt.config.schema import Config
from nmt.data.batches import BatchStream, Position
from nmt.data.prepare import PreparedData
from nmt.devices import resolve_device
from nmt.errors import RunError, Stopped, UsageError
from nmt.model.card import ModelCard
from nmt.model.folder import TrainedModel, load_model, new_network
from nmt.model.network import Network
from nmt.run.checkpoints import Record, set_aside_damaged
from nmt.run.folder import RunFolder
from nmt.run.metrics import Metrics, RunLog
from nmt.run.state import RunState
from nmt.scoring.metrics import Scorer
from nmt.training.progress import Progress
from nmt.training.recorder import Recorder
from nmt.training.saver import Saver
from nmt.training.schedule import Schedule, duration
from nmt.training.setup import Plan
from nmt.training.signals import StopRequest
from nmt.training.trainer import Loop
from nmt.training.update import Updater
from nmt.training.validation import Validator
from nmt.training.workers import Workers

log = logging.getLogger(__name__)


@dataclass
class Session:
    plan: Plan
    data: PreparedData
    scorer: Scorer
    folder: RunFolder
    workers: Workers
    stop: StopRequest
    run_log: RunLog

    def run(self) -> RunState:
        config, state = self.plan.config, self.plan.state
        device = resolve_device(self.workers.device_name(config.device))
        with _torch_settings(config, device), _explaining_memory(config), ExitStack() as resources:
            with self.stop.interrupting():
                card = self._card()
                network = self._network(card)
                parameters = sum(parameter.numel() for parameter in network.parameters())
                validator = self._validator(network, card, device) if self.workers.leads else None
                stream = BatchStream(self.data.train, self.data.vocabulary, config, device.type == "cuda")
                self._announce(parameters, stream)
                updater = Updater(network, config, device, stream.shapes)
                if self.plan.checkpoint:
                    updater.load_state(self.plan.checkpoint.tensors())
                self._check_workers_agree()
            recorder = self._recorder(card, validator, device, resources) if validator else None
            if recorder and state.now.step == 0:
                recorder.metrics.write(
                    "start", 0, parameters=parameters, device=_name(device), path=updater.path
                )
            batches = resources.enter_context(closing(stream.batches(Position(*state.position))))
            first = next(batches)  # waiting for it is start-up, not training
            loop = Loop(config, state, updater, self.workers, recorder, self.stop)
            signal_number = loop.run(chain([first], batches))
            if recorder:
                recorder.progress.close()
                self._finish(recorder, stopped=signal_number > 0)
        if signal_number:
            message = f"Stopped at step {state.now.step:,} and saved; the same command resumes the run"
            self.run_log.write(message)
            raise Stopped(signal_number, message)
        return state

    def _card(self) -> ModelCard:
        config, checkpoint, initial = self.plan.config, self.plan.checkpoint, self.plan.initial
        earlier = checkpoint.record.card if checkpoint else initial.card if initial else None
        return ModelCard(
            model=config.model,
            search=config.search,
            langs=self.plan.langs,
            tags=self.data.vocabulary.source.tags,
            shared_vocabulary=self.data.vocabulary.shared,
            longest=max(self.data.longest, earlier.longest if earlier else 1),
            tokenize=config.validation.tokenize,
            lowercase=config.validation.lowercase,
        )

    def _network(self, card: ModelCard) -> Network:
        torch.manual_seed(self.plan.config.seed)
        network = new_network(card, self.data.vocabulary)
        if self.plan.initial:
            network.load_weights(self.plan.initial.network.weights())
            log.info("Fine-tuning %s, with its vocabulary and shape", self.plan.config.training.init)
        return network

    def _validator(self, network: Network, card: ModelCard, device: torch.device) -> Validator:
        model = TrainedModel(copy.deepcopy(network).eval(), self.data.vocabulary, card)
        return Validator(model, self.plan.config, device, self.scorer)

    def _announce(self, parameters: int, stream: BatchStream) -> None:
        config, workers = self.plan.config, self.workers.count
        updates = max(1, round(stream.batches_per_epoch / (config.training.accumulation * workers)))
        log.info(
            "Run %s: %s parameters, for %s%s; an epoch is about %s updates",
            self.folder.path,
            f"{parameters:,}",
            Schedule(config).describe(),
            f" on {workers} workers" if workers > 1 else "",
            f"{updates:,}",
        )

    def _check_workers_agree(self) -> None:
        step = self.plan.state.now.step
        latest, earliest = self.workers.largest(step, -step)
        if latest != -earliest:
            raise UsageError(
                f"the workers see different checkpoints: {self.folder.path} must be shared by all"
            )

    def _recorder(
        self, card: ModelCard, validator: Validator, device: torch.device, resources: ExitStack
    ) -> Recorder:
        """From here on the folder changes."""
        plan, config, state = self.plan, self.plan.config, self.plan.state
        self.folder.begin(config)
        self.run_log.start_writing(self.folder.log)
        if plan.checkpoint:
            set_aside_damaged(plan.checkpoint)
        metrics = Metrics(self.folder, state.metrics_size, state.now.step, config.training.tensorboard)
        resources.callback(metrics.close)
        record = Record(config=config, card=card, fingerprints=plan.fingerprints, state=state)
        saver = Saver(self.folder, record, self.data.vocabulary, metrics)
        resources.callback(saver.close)
        progress = Progress(self.run_log, state.now, Schedule(config).progress(state.now))
        resources.callback(progress.close)
        return Recorder(config, device, self.data.valid, validator, metrics, saver, progress)

    def _finish(self, recorder: Recorder, stopped: bool) -> None:
        state, best = self.plan.state, recorder.saver.shipped
        if stopped or best is None:
            recorder.saver.wait()
            return
        log.info(
            "Finished after %s updates and %s of training: the run %s",
            f"{state.now.step:,}",
            duration(state.now.seconds),
            state.ending(self.plan.config),
        )
        if self.data.test and recorder.validator.step != best.step:
            recorder.saver.wait()
            recorder.validator.load_weights(load_model(self.folder.best).network.weights(), best.step)
        try:
            with self.stop.interrupting():
                row = recorder.validator.test(self.data.test) if self.data.test else None
        finally:
            recorder.saver.wait()
        if row:
            recorder.metrics.write("test", state.now.step, **row)
            self.run_log.write(f"Test: BLEU {row['bleu']:.2f}, chrF {row['chrf']:.2f} ({row['signature']})")


def _name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


@contextmanager
def _torch_settings(config: Config, device: torch.device) -> Iterator[None]:
    """Leaves the caller's thread count and current GPU as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(config.speed.threads or threads)
    try:
        with torch.cuda.device(device if device.type == "cuda" else -1):
            if device.type == "cuda":
                torch.cuda.reset_peak_memory_stats()
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _explaining_memory(config: Config) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        on_gpu = isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)
        if not (on_gpu or isinstance(error, MemoryError) or "can't allocate memory" in str(error)):
            raise
        tokens, accumulation = config.training.batch_tokens, config.training.accumulation
        raise RunError(
            f"out of {'GPU ' if on_gpu else ''}memory. Lower training.batch_tokens: for updates of the same "
            f"size, use --set training.batch_tokens={tokens // 2} "
            f"--set training.accumulation={accumulation * 2}. "
            "If small batches fail too, lower model.width or data.max_length"
        ) from None
