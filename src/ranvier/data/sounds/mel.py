"""Log-mel features. Frames are set in seconds and bands in hertz, so no sample rate needs converting to another."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ranvier.data.sounds.files import Sound

# Saved models depend on all of these.
BANDS = 32
FRAME_SECONDS, HOP_SECONDS = 0.04, 0.02
LOWEST_HERTZ = 60
RANGE = 1e-5  # of power, below the recording's loudest band
_CHUNK_SAMPLES = 1 << 20


def log_mel(sound: Sound, highest_hertz: float) -> NDArray[np.float32]:
    """(frames, BANDS), from 0 for silence to 1 for the loudest, so that the volume makes no difference."""
    rate, samples = sound
    size, count = round(FRAME_SECONDS * rate), max(round(len(samples) / rate / HOP_SECONDS), 1)
    starts = np.round(np.arange(count) * HOP_SECONDS * rate).astype(np.intp)
    window, filters = np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2, _filters(rate, size, highest_hertz)
    power, step = np.zeros((count, BANDS)), _CHUNK_SAMPLES // size
    for channel in samples.T:  # their powers add, where their waves could cancel
        frames = sliding_window_view(_centred(channel, size), size)
        for first in range(0, count, step):
            spectra = np.fft.rfft(frames[starts[first : first + step]] * window)[:, : len(filters)]
            # Not by BLAS, whose sums may vary with its threads.
            power[first : first + step] += np.einsum("tf,fb->tb", spectra.real**2 + spectra.imag**2, filters)
    return np.asarray(np.log1p(power / (power.max() or 1) / RANGE) / -np.log(RANGE), np.float32)


def band_edges(highest_hertz: float) -> NDArray[np.float64]:
    """Band b rises from edge b, peaks at the next, and ends at the one after."""
    return np.geomspace(700 + LOWEST_HERTZ, 700 + highest_hertz, BANDS + 2) - 700


def _centred(channel: NDArray[Any], size: int) -> NDArray[np.float32]:
    """With no offset, and with silence around it for the first and last frames."""
    return np.pad(channel.astype(np.float32) - np.float32(channel.mean(dtype=np.float64)), (size // 4, size))


@lru_cache(maxsize=16)
def _filters(rate: int, size: int, highest_hertz: float) -> NDArray[np.float64]:
    """(frequencies, BANDS): triangles that are evenly spaced on the mel scale."""
    edges = band_edges(highest_hertz)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    hertz = hertz[hertz < highest_hertz]
    return np.column_stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)])
