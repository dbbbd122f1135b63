import _thread
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest


def test_threads_share_a_device_a_kernel_and_an_encoder(device, saxpy):
    ones, total, shared = device.buffer([1] * 4, "f4"), device.zeros(4), device.encoder()

    def work(a):
        own = device.zeros(4)
        for step in range(1, 301):
            saxpy(x=ones, y=total, a=1.0, threads=4)
            shared.dispatch(saxpy, x=ones, y=total, a=1.0, threads=4)
            saxpy(x=np.ones(4, "f4"), y=own, a=a, threads=4)
            if step % 25 == 0:
                assert own.numpy().tolist() == [a * step] * 4

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
    finally:
        sys.setswitchinterval(interval)
    shared.submit()
    assert total.numpy().tolist() == [3600] * 4


@pytest.mark.parametrize("length", [4, 1 << 20])
def test_a_wait_lets_other_threads_run_and_heeds_ctrl_c(device, keep_busy, length):
    buffer = device.buffer(np.ones(length, "f4"))
    keep_busy(1.5)
    busy = device.submit()
    assert not busy.wait(timeout=0.001)
    # The timer's thread needs the GIL.
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        buffer.numpy()
    assert not busy.wait(timeout=0)
    assert buffer.numpy().sum() == length and busy.wait(timeout=0)


def test_an_array_cannot_be_resized_under_a_transfer(device, keep_busy):
    buffer, owner = device.buffer(np.ones(1 << 20, "f4")), np.zeros(2 << 20, "f4")
    keep_busy(1)
    with ThreadPoolExecutor(1) as pool:
        transfer = pool.submit(buffer.numpy, out=owner[1 << 20 :])
        with pytest.raises(TimeoutError):
            transfer.result(0.1)
        with pytest.raises(ValueError, match="cannot resize"):
            owner.resize(1, refcheck=False)
        transfer.result()
    assert owner.sum() == 1 << 20


def test_an_array_cannot_be_resized_while_an_encoder_owes_it_a_result(device, saxpy):
    owner = np.zeros(1 << 20, "f4")
    with device.encoder() as encoder:
        encoder.dispatch(saxpy, x=[1, 2], y=owner[-2:], a=1, threads=2)
        with pytest.raises(ValueError, match="cannot resize"):
            owner.resize(1, refcheck=False)
    assert owner[-2:].tolist() == [1, 2]


def test_an_array_that_is_written_meanwhile_gives_only_old_and_new_bytes(device):
    array, done = np.zeros(4 << 20, "u1"), threading.Event()

    def scribble():
        while not done.is_set():
            array[:] = 1
            array[:] = 2

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            assert all(device.buffer(array).numpy().max() <= 2 for _ in range(5))
        finally:
            done.set()


def test_an_argument_may_use_the_device_in_the_middle_of_a_call(device, saxpy):
    y, seen = device.zeros(1), []

    class Lazy:
        def __array__(self, dtype=None, copy=None):
            saxpy(x=[1], y=y, a=1, threads=1)
            seen.append(y.item())
            return np.ones(1, "f4")

    saxpy(x=Lazy(), y=y, a=10, threads=1)
    assert (seen, y.item()) == ([1], 11)
