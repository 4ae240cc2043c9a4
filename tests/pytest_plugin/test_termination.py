import signal

import pytest

from ledger.pytest_plugin.termination import uninterrupted


def test_ctrl_c_waits_for_the_end_of_a_write():
    steps = []

    def write():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            steps.append("written")

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write()
    finally:
        signal.signal(signal.SIGINT, before)
    assert steps == ["written"]
