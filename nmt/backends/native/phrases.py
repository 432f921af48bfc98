"""The C decoder in `c/phrases`, which stands in for `nmt.phrases.decoder.decode`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from nmt.arrays.ragged import Ragged
from nmt.backends.native.library import Library, load_library
from nmt.errors import RunError
from nmt.phrases import decoder
from nmt.phrases.decoder import Decoder, Options, Paths
from nmt.phrases.language_model import LanguageModel
from nmt.system.threads import THREAD_SHARE, cpu_threads

SENTENCES = 32  # in one call


def choose_decoder() -> Decoder:
    library = load_library()
    return partial(decode, library) if library else decoder.decode


def decode(library: Library, model: LanguageModel, options: Options, count: int) -> Paths:
    trie = (
        model.keys,
        model.log_probabilities,
        model.backoffs,
        model.suffixes,
        model.first_children,
        model.states,
    )
    arrays = (
        np.array([options.starts, options.ends, options.walls, *options.targets[1:]], np.int64),
        options.targets.tokens.astype(np.int64),
        np.concatenate([options.scores, options.estimates, options.orientations.ravel()], dtype=np.float64),
    )
    addresses = np.array([each.ctypes.data for each in trie], np.uintp)
    given = addresses.ctypes.data, len(options.starts), *(each.ctypes.data for each in arrays)
    settings = (
        options.language_weight,
        options.distortion_weight,
        decoder.BEAM,
        decoder.REACH,
        decoder.SEARCHED,
    )
    sizes = np.maximum.reduceat(options.ends, options.offsets[:-1])
    lengths = np.zeros((len(sizes), count), np.int64)

    def decode_part(part: np.ndarray) -> np.ndarray:
        offsets = options.offsets[part[0] : part[-1] + 2].astype(np.int64)
        steps = np.empty(count * sizes[part].sum(), np.int64)
        outputs = offsets.ctypes.data, steps.ctypes.data, lengths[part[0] :].ctypes.data
        if not library.c.decode_phrases(*given, *settings, count, len(part), *outputs):
            raise RunError("there is not enough memory to translate by phrases")
        return steps[: lengths[part].sum()]

    parts = np.array_split(np.arange(len(sizes)), -(-len(sizes) // SENTENCES))
    with ThreadPoolExecutor(THREAD_SHARE.get() or cpu_threads()) as pool:
        steps = np.concatenate(list((pool.map if len(parts) > 1 else map)(decode_part, parts)))
    return Paths(lengths.nonzero()[0], Ragged.packed(steps, lengths[lengths > 0]))
