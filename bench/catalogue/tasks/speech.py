"""Takes a repository and a folder, and writes recordings there with what transformers hears in them.

The speech is from CMU Sphinx's test data: a LibriVox reading of Sense and Sensibility, and names of playing cards.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperForConditionalGeneration, WhisperProcessor

RATE = 16000
Samples = NDArray[np.int16]


def _clips() -> tuple[list[Samples], list[Samples]]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", "pocketsphinx-testdata"], cwd=scratch, check=True)
        subprocess.run(["dpkg", "--extract", *Path(scratch).iterdir(), scratch], check=True)
        data = Path(scratch, "usr/share/pocketsphinx/test/data")
        book, cards = ([wavfile.read(f)[1] for f in sorted(data.glob(f"{n}/*.wav"))] for n in ("librivox", "cards"))
    return book, cards


def _recordings() -> dict[str, Samples]:
    book, cards = _clips()
    pause = np.zeros(RATE, np.int16)
    return {
        "short.wav": np.concatenate(book[:2])[: 10 * RATE],
        "long.wav": np.concatenate([part for clip in [*book, *cards, *book[::-1]] for part in (clip // 2, pause)]),
        "silence.wav": np.zeros(3 * RATE, np.int16),
    }


def _answer(whisper: tuple[Any, Any], samples: Samples, options: dict[str, Any]) -> dict[str, Any]:
    processor, model = whisper
    is_long = len(samples) > 30 * RATE
    whole = {"truncation": False, "padding": "longest", "return_attention_mask": True} if is_long else {}
    features = processor(samples.astype(np.float32) / 2**15, sampling_rate=RATE, return_tensors="pt", **whole)
    timed = options.get("timestamps", is_long)
    settings = {"language": options.get("language"), "task": "transcribe", "return_timestamps": timed}
    heard = model.generate(**features, **settings, return_segments=True)

    def text_of(tokens: Any) -> str:
        return str(processor.decode(tokens, skip_special_tokens=True)).strip()

    seconds = len(samples) / RATE
    segments = [
        {"start": float(part["start"]), "end": min(float(part["end"]), seconds), "text": text_of(part["tokens"])}
        for part in heard["segments"][0]
    ]
    return {"options": options, "text": text_of(heard["sequences"][0]), "segments": segments}


def main(repository: str, folder: Path) -> None:
    whisper = WhisperProcessor.from_pretrained(repository), WhisperForConditionalGeneration.from_pretrained(repository)
    recordings = _recordings()
    for file, samples in recordings.items():
        wavfile.write(folder / file, RATE, samples)
    answers = [{"file": file, **_answer(whisper, samples, {})} for file, samples in recordings.items()]
    for options in ({"timestamps": True}, {"language": "fr"}):
        answers.append({"file": "short.wav", **_answer(whisper, recordings["short.wav"], options)})
    # The same speech, louder on the left.
    fine = resample_poly(recordings["short.wav"].astype(float), 441, 160)
    wavfile.write(folder / "stereo.wav", 44100, np.stack([1.2 * fine, 0.8 * fine], 1).round().astype(np.int16))
    answers.append({**answers[0], "file": "stereo.wav"})
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
