"""Peak memory in use on this machine's GPUs, sampled while a trial runs."""

import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from ledger.errors import warn

PEAK = "peak_gpu_memory_bytes"
DRM = Path("/sys/class/drm")

_SAMPLE_S = 0.2
# GTT is system memory lent to the GPU, which is where an integrated one keeps a model.
_AMD_FILES = {PEAK: "mem_info_vram_used", "peak_gpu_shared_memory_bytes": "mem_info_gtt_used"}

Gauge = tuple[str, Callable[[], int | None]]
"""A name in `usage`, and a reading of one device. Readings of the same name are summed."""


@contextmanager
def sampling() -> Iterator[dict[str, int]]:
    """The peaks are whole when the block ends. What cannot be measured is absent."""
    peaks: dict[str, int] = {}
    stop = threading.Event()
    with ExitStack() as stack:
        gauges = _nvidia(stack) + _amd()

        def sample() -> None:
            totals = Counter[str]()
            for name, read in gauges:
                if (used := read()) is not None:
                    totals[name] += used
            for name, total in totals.items():
                peaks[name] = max(peaks.get(name, 0), total)

        def watch() -> None:
            while not stop.wait(_SAMPLE_S):
                sample()

        if gauges:
            sample()
            watcher = threading.Thread(target=watch, daemon=True)
            watcher.start()
            # On leaving, these run from last to first.
            stack.callback(sample)
            stack.callback(watcher.join)
            stack.callback(stop.set)
        yield peaks


def _nvidia(stack: ExitStack) -> list[Gauge]:
    try:
        import pynvml
    except ImportError:
        _advise_extra()
        return []

    def read(index: int) -> int | None:
        with suppress(pynvml.NVMLError):
            device = pynvml.nvmlDeviceGetHandleByIndex(index)
            return int(pynvml.nvmlDeviceGetMemoryInfo(device).used)
        return None

    def shut_down() -> None:
        with suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()

    try:
        pynvml.nvmlInit()
        stack.callback(shut_down)
        return [(PEAK, partial(read, index)) for index in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError:  # no driver
        return []


@cache
def _advise_extra() -> None:
    if shutil.which("nvidia-smi"):
        warn("measuring an NVIDIA GPU's memory needs the extra evidence-ledger[gpu]")


def _amd() -> list[Gauge]:
    def read(path: Path) -> int | None:
        with suppress(OSError, ValueError):
            return int(path.read_text())
        return None

    # A connector, such as card0-DP-1, leads to its card again.
    cards = [card for card in DRM.glob("card*") if card.name.removeprefix("card").isdigit()]
    paths = ((name, card / "device" / file) for card in cards for name, file in _AMD_FILES.items())
    return [(name, partial(read, path)) for name, path in paths if path.is_file()]
