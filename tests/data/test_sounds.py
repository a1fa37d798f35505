import wave

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from ranvier import DataNote
from ranvier.data.images.folders import PICTURES, find_images, medium_of
from ranvier.data.sounds.files import SOUNDS, OtherFormatError, Sound, read_sound, survey
from ranvier.data.sounds.mel import BANDS, log_mel


def chirp(rate):
    time = np.arange(rate // 2) / rate
    return 0.8 * signal.chirp(time, 300, 0.5, 3000) * np.sin(2 * np.pi * time) ** 2


def write_integers(path, rate, samples, width):
    """By the standard library, which shares nothing with the reader."""
    numbers = np.round(samples * 2 ** (8 * width - 1)).astype("<i8") + 128 * (width == 1)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples[0].size, width, rate, 0, "NONE", ""))
        file.writeframes(numbers.reshape(-1, 1).view("u1")[:, :width].tobytes())


FORMS = {
    "44.1 kHz": lambda path: write_integers(path, 44_100, chirp(44_100), 2),
    "11.025 kHz": lambda path: write_integers(path, 11_025, chirp(11_025), 2),
    "8 bits": lambda path: write_integers(path, 8000, chirp(8000), 1),
    "24 bits": lambda path: write_integers(path, 48_000, chirp(48_000), 3),
    "32 bits, quiet": lambda path: write_integers(path, 8000, chirp(8000) / 1000, 4),
    "floats with an offset": lambda path: wavfile.write(path, 8000, chirp(8000).astype(np.float32) + 0.1),
    "one silent channel": lambda path: write_integers(path, 8000, np.outer(chirp(8000), [0, 1]), 2),
    "opposite channels": lambda path: write_integers(path, 8000, np.outer(chirp(8000), [1, -1]), 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_sound_gives_the_same_features_however_it_is_saved(tmp_path, form):
    FORMS[form](tmp_path / "a.wav")
    features, expected = log_mel(read_sound(tmp_path / "a.wav"), 3600), log_mel(Sound(8000, chirp(8000)[:, None]), 3600)
    assert features.shape == (25, BANDS)
    np.testing.assert_allclose(features, expected, atol=0.03)


@pytest.mark.parametrize("band", [3, 15, 30])
def test_a_tone_is_loudest_in_its_band_of_the_mel_scale(band):
    mels = np.linspace(*2595 * np.log10(1 + np.array([60, 7200]) / 700), BANDS + 2)
    tone = np.sin(2 * np.pi * 700 * (10 ** (mels[band + 1] / 2595) - 1) * np.arange(16_000) / 16_000)
    assert (log_mel(Sound(16_000, tone[:, None]), 7200).argmax(axis=1) == band).all()


@pytest.mark.parametrize("length", [1, 800])
def test_silence_is_zero(length):
    features = log_mel(Sound(8000, np.full((length, 1), 128, np.uint8)), 3600)
    assert len(features) and not features.any()


def test_a_survey_names_each_unreadable_file_and_finds_copies(tmp_path):
    write_integers(tmp_path / "good.wav", 8000, chirp(8000), 2)
    good = (tmp_path / "good.wav").read_bytes()
    streamed = b"RIFF\xff\xff\xff\xff" + good[8:40] + b"\xff\xff\xff\xff" + good[44:]
    bad = {
        "is empty": b"",
        "not WAV": b"<html>",
        "cut short": good[:500],
        "damaged": good[:22] + b"\0\0" + good[24:],
        "limits": good[:24] + bytes(8) + good[32:],
        "not closed": b"RIFF\0\0\0\0" + good[8:40] + bytes(4) + good[44:],
    }
    for name, content in (bad | {"streamed": streamed}).items():
        (tmp_path / f"{name}.wav").write_bytes(content)
    wavfile.write(tmp_path / "too large.wav", 8000, 1e40 * chirp(8000))
    found = survey([tmp_path / f"{name}.wav" for name in ["good", *bad, "too large", "No such", "streamed"]])
    assert (found.kept.tolist(), found.rates, found.groups.tolist()) == ([0, 9], [8000] * 2, [0, 0])
    assert [path.stem in reason for path, reason in found.error.unreadable.items()] == [True] * 8


def test_other_formats_are_refused_with_advice(tmp_path):
    write_integers(tmp_path / "a.wav", 8000, chirp(8000), 1)
    wav = (tmp_path / "a.wav").read_bytes()
    for name, content in {"a.mp3": b"?", "renamed.wav": b"fLaC", "mu-law.wav": wav[:20] + b"\7" + wav[21:]}.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(OtherFormatError, match=f"{name}.*ffmpeg"):
            survey([tmp_path / name])


def test_sounds_are_found_in_class_folders_beside_a_picture(tmp_path):
    for name in ("train/no/1.WAV", "train/yes/2.mp3", "train/yes/cover.jpg", "test/Yes/unnamed"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"RIFF....WAVE" * name.endswith("unnamed"))
    assert medium_of(tmp_path, [PICTURES, SOUNDS]) is SOUNDS
    with pytest.warns(DataNote, match=r"1 file in no sound format that is read \('.jpg'\)"):
        splits = find_images(tmp_path, SOUNDS).splits
    assert {name: each.labels for name, each in splits.items()} == {"train": ["no", "yes"], "test": ["yes"]}
