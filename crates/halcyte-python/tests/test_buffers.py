import numpy as np
import pytest

import halcyte

BLOCK = np.arange(240, dtype="f4").reshape(4, 6, 10)
RECORDS = np.array([(1, (2, 3)), (4, (5, 6))], [("a", "u1"), ("b", "f8", 2)])
PAIR = np.dtype([("a", "f4"), ("b", "f4")])


@pytest.mark.parametrize(
    "array",
    [
        BLOCK,
        BLOCK.T,
        BLOCK[::-1, 1::2, ::3],
        np.broadcast_to(np.int16(7), (3, 5)),
        np.arange(5, dtype=">i4"),
        np.arange(7, dtype="u1"),
        np.zeros((0, 3), "f4"),
        np.array(2.5),
        np.frombuffer(bytes(range(9)), "u4", offset=1),
        RECORDS,
        RECORDS[::-1],
        np.arange(3 << 18, dtype="u4")[::-1],
    ],
)
def test_an_array_of_any_layout_comes_back_equal(device, array):
    buffer = device.buffer(array)
    assert (buffer.shape, buffer.nbytes) == (array.shape, array.nbytes)
    assert np.array_equal(buffer.numpy(), array)


def test_slices_share_memory_and_clip_as_numpy_does(device):
    buffer, model = device.buffer(BLOCK), BLOCK.copy()
    for target in buffer, model:
        target[1:3][1][2:] = np.full((4, 10), -1, "f4")
        target[-1][0][3] = 9
    for key in slice(None), slice(2, 99), slice(3, 1), slice(-3, -1), 2:
        assert np.array_equal(buffer[key].numpy(), model[key])
    assert [row.numpy().tolist() for row in buffer] == model.tolist()
    assert np.array_equal(buffer.reshape(-1, 8)[3].view("u4"), model.reshape(-1, 8)[3].view("u4"))


@pytest.mark.parametrize("length", [10, 1 << 19, 9 << 20])
def test_a_write_of_any_size_comes_between_the_calls_around_it(device, saxpy, length):
    x, y = device.buffer(np.ones(length + 1, "f4")), device.zeros(4)
    saxpy(x=x[-4:], y=y, a=1.0, threads=4)
    x[1:].write(np.full(length, 10, "f4"))
    saxpy(x=x[-4:], y=y, a=1.0, threads=4)
    assert y.numpy().tolist() == [11] * 4
    assert x.numpy().sum(dtype="f8") == 10 * length + 1


def test_a_read_fills_an_array_of_any_strides(device):
    out = np.zeros((10, 6, 4), "f4")
    device.buffer(BLOCK).numpy(out=out.T)
    assert np.array_equal(out.T, BLOCK)


def test_a_read_into_some_fields_leaves_the_others(device):
    whole = np.array([(1, 7, 2), (3, 8, 4)], [("a", "f4"), ("kept", "u4"), ("b", "f8")])
    part = whole[["a", "b"]]
    device.zeros(2, part.dtype).numpy(out=part)
    assert whole.tolist() == [(0, 7, 0), (0, 8, 0)]


def test_a_dtype_of_vectors_describes_the_last_axes(device):
    for data in [[1, 2, 3]], [(1, 2, 3)], np.array([[1, 2, 3]]), device.buffer([[1, 2, 3]], "f4"):
        buffer = device.buffer(data, ("f4", 3))
        assert (buffer.dtype, buffer.numpy().tolist()) == (np.float32, [[1, 2, 3]])
    assert device.buffer([], ("f4", 3)).shape == (0, 3)


def test_records_are_converted_by_name(device):
    shuffled = np.array([(2, 1)], [("b", "f8"), ("a", "i8")])
    for data in shuffled, list(shuffled), [(1, 2)]:
        assert device.buffer(data, PAIR).numpy().tolist() == [(1, 2)]


def test_numbers_of_any_type_are_written_by_value(device):
    floats, words = device.zeros(2), device.zeros(2, "u8")
    floats[0], floats[1] = np.float64(0.5), 2**70
    words.write([2**64 - 1, 1])
    assert (floats.numpy().tolist(), words.numpy().tolist()) == ([0.5, 2**70], [2**64 - 1, 1])


def test_copies_and_clears_touch_only_their_slices(device):
    buffer = device.buffer(range(9), "u1")
    device.copy(buffer[1:4], buffer[2:5])
    device.clear(buffer[7:8])
    assert buffer.numpy().tolist() == [0, 1, 1, 2, 3, 5, 6, 0, 8]


class Tensor:
    """Has DLPack's methods, and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_goes_both_ways_through_the_host(device, saxpy):
    buffer = device.from_dlpack(Tensor(BLOCK.T))
    assert np.array_equal(np.from_dlpack(buffer, device="cpu"), BLOCK.T)
    with pytest.raises(BufferError):
        buffer.__dlpack__(dl_device=(1, 0), copy=False)
    y = np.ones(3, "f4")
    saxpy(x=Tensor(BLOCK[0, 0]), y=Tensor(y), a=2, threads=3)
    assert y.tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda device: device.buffer(np.array([None])), "`data` has object"),
        (lambda device: device.buffer(np.zeros(1, [("a", "f4"), ("b", "O")])), "`data` has object"),
        (lambda device: device.buffer(np.zeros(1, [("a", "f8"), ("b", "O")])[["a"]]), "only numbers"),
        (lambda device: device.buffer([1, 2], ("f4", 3)), r"ends in \(3,\)"),
        (lambda device: device.buffer([[1, 2]], PAIR), "a record is a tuple"),
        (lambda device: device.buffer(np.zeros((1, 2), "f4"), PAIR), "fields are not those"),
        (lambda device: device.buffer(RECORDS[["b"]], "f8"), "fields are not those"),
        (lambda device: device.zeros(4)[True], "first axis"),
        (lambda device: device.zeros(4).view(">f4"), "byte order"),
        (lambda device: halcyte.Device().write(device.zeros(1 << 19), np.ones(1 << 19, "f4")), "another device"),
        (lambda device: device.buffer(3), "call `zeros`"),
        (lambda device: device.buffer([[1], [2, 3]]), "`data`"),
        (lambda device: device.zeros(-1), "`shape`"),
        (lambda device: device.zeros((2**62, 2**62)), "size in bytes"),
        (lambda device: device.zeros(2**55), "size in bytes"),
        (lambda device: device.zeros(4)[::2], "step of 2"),
        (lambda device: device.zeros((4, 4))[0, 1], "first axis"),
        (lambda device: device.zeros(4).reshape(3), "`shape`"),
        (lambda device: device.zeros(3).view("f8"), "whole number"),
        (lambda device: device.zeros(4).write(np.zeros(4, "i4")), "`data` must have float32"),
        (lambda device: device.zeros(4).write(np.zeros(5, "f4")), r"shape \(4,\)"),
        (lambda device: device.zeros(4).numpy(out=np.zeros(4, "O")), "`out`"),
        (lambda device: device.copy(device.zeros(4), device.zeros(4, "i4")), "`source`"),
        (lambda device: device.zeros(4).ref(), "refs"),
    ],
)
def test_misuse_is_an_error_that_says_what_is_wrong(device, misuse, message):
    with pytest.raises(halcyte.Error, match=message):
        misuse(device)


def test_running_out_of_memory_leaves_the_device_working():
    device = halcyte.Device(memory_budget=8 << 20)
    with pytest.raises(halcyte.OutOfMemoryError):
        device.zeros(16 << 20, "u1")
    kept = device.buffer([1, 2], "i4", label="kept")
    assert kept.numpy().tolist() == [1, 2] and "kept" in device.memory_report()
