"""No GPU is needed: NVML and sysfs are stand-ins, but for the real library with no driver."""

import sys
from types import SimpleNamespace

import pytest

from ledger.agents.suite import gpu


@pytest.fixture(autouse=True)
def drm(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu, "DRM", tmp_path / "drm")
    return gpu.DRM


def test_nvidia_devices_are_summed_and_the_peak_is_kept(monkeypatch):
    pynvml = pytest.importorskip("pynvml")
    used, ended = [300, 40, None], []

    def memory(device):
        if used[device] is None:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return SimpleNamespace(used=used[device])

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlShutdown", lambda: ended.append(True))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: len(used))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", lambda index: index)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", memory)
    with gpu.sampling() as peaks:
        used[0] = 100
    assert peaks == {"peak_gpu_memory_bytes": 340}
    assert ended == [True]


def test_without_a_driver_the_figure_is_absent():
    pynvml = pytest.importorskip("pynvml")
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        with gpu.sampling() as peaks:
            pass
        assert peaks == {}
    else:
        pynvml.nvmlShutdown()
        pytest.skip("this machine has an NVIDIA driver")


def test_amd_cards_are_read_once_each_without_the_extra(drm, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    for card, vram in (("card0", "100\n"), ("card0-DP-1", "100\n"), ("card1", "unreadable")):
        (drm / card / "device").mkdir(parents=True)
        (drm / card / "device/mem_info_vram_used").write_text(vram)
    (drm / "card0/device/mem_info_gtt_used").write_text("7\n")
    with gpu.sampling() as peaks:
        (drm / "card0/device/mem_info_vram_used").write_text("900\n")
    assert peaks == {"peak_gpu_memory_bytes": 900, "peak_gpu_shared_memory_bytes": 7}
