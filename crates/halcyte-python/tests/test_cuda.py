"""Sharing with PyTorch and CuPy. Where order matters, the earlier side is slow, so that a missing wait shows."""

import gc
import importlib
import runpy

import numpy as np
import pytest
from conftest import ROOT

import halcyte

X = np.arange(4, dtype="f4")
SLOW_CYCLES = 100_000_000


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture
def cupy():
    return importlib.import_module("cupy")


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(ROOT / "crates/halcyte-python/examples/autograd.py"))


def test_only_a_device_with_cuda_says_so(device):
    if device.cuda_index is None:
        assert np.array_equal(np.from_dlpack(device.buffer(X)), X)
        with pytest.raises(halcyte.Error, match="shares no memory with CUDA"):
            device.zeros(4, cuda=True)
    else:
        assert device.zeros(4).__dlpack_device__() == (2, device.cuda_index)


@pytest.mark.parametrize("cuda", [False, True])
def test_a_buffer_is_a_tensor_with_no_copy_given_cuda(device, torch, cupy, cuda):
    buffer = device.buffer([X, X], cuda=cuda)
    earlier_slice = buffer[1]
    tensor, array = torch.from_dlpack(buffer), cupy.from_dlpack(buffer[1])
    assert tensor.is_cuda and tensor.shape == (2, 4) and array.data.ptr == tensor.data_ptr() + 16
    tensor += 1
    array *= 2
    assert np.array_equal(earlier_slice, 2 * (X + 1))
    device.from_dlpack(tensor[0]).write([7] * 4)
    assert tensor[0].tolist() == [7] * 4
    assert torch.from_dlpack(buffer, copy=True).data_ptr() != tensor.data_ptr()


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "i4", "i8", "f8", "c8", "?"])
def test_dtypes_cross_both_ways_given_cuda(device, torch, dtype):
    tensor = torch.from_dlpack(device.buffer(X.astype(dtype)))
    assert tensor.cpu().numpy().dtype == dtype and np.array_equal(device.buffer(tensor.flip(0)), X[::-1].astype(dtype))


@pytest.mark.parametrize("way", ["call", "encoder", "recording", "tensor"])
@pytest.mark.parametrize("is_side_stream", [False, True])
def test_a_kernel_runs_between_torchs_operations_given_cuda(device, saxpy, keep_busy, torch, way, is_side_stream):
    x, y = device.zeros(4, cuda=True), device.zeros(4, cuda=True)
    recording = device.record(lambda encoder: encoder.dispatch(saxpy, x=x, y=y, a=2.0, threads=4))
    with torch.cuda.stream(torch.cuda.Stream() if is_side_stream else torch.cuda.default_stream()):
        x_tensor, y_tensor = torch.from_dlpack(x), torch.from_dlpack(y)
        results = []
        # The first round loads PyTorch's kernels, which waits for everything.
        for slow in "nothing", "torch", "halcyte":
            torch.cuda._sleep(SLOW_CYCLES if slow == "torch" else 1)
            x_tensor += 1
            if slow == "halcyte":
                keep_busy(0.05)
            if way == "call":
                saxpy(x=x, y=y, a=2.0, threads=4)
            elif way == "tensor":
                saxpy(x=x_tensor, y=y_tensor, a=2.0, threads=4)
            elif way == "recording":
                recording.submit()
            else:
                with device.encoder() as encoder:
                    encoder.dispatch(saxpy, x=x, y=y, a=2.0, threads=4)
            results.append(y_tensor.clone())
            assert slow == "nothing" or not torch.cuda.current_stream().query(), "the host has waited"
            torch.cuda.synchronize()
        assert [result[3].item() for result in results] == [2, 6, 12]


def test_a_kernel_runs_between_cupys_operations_given_cuda(device, saxpy, keep_busy, torch, cupy):
    x, y, results = device.zeros(4), device.zeros(4), []
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x_array, y_array = cupy.from_dlpack(x), cupy.from_dlpack(y)
        for slow in "nothing", "cupy", "halcyte":
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(SLOW_CYCLES if slow == "cupy" else 1)
            x_array += 1
            if slow == "halcyte":
                keep_busy(0.05)
            saxpy(x=x, y=y, a=2.0, threads=4)
            results.append(y_array.copy().get()[3])
    assert results == [2, 6, 12]


@pytest.mark.parametrize("length", [4, 1 << 20])
def test_the_hosts_reads_and_writes_are_ordered_too_given_cuda(device, torch, length):
    buffer = device.zeros(length)
    tensor = torch.from_dlpack(buffer)
    for value in 1, 2:
        torch.cuda._sleep(SLOW_CYCLES)
        tensor.fill_(value)
        assert (buffer.numpy() == value).all()
        torch.cuda._sleep(SLOW_CYCLES)
        tensor.fill_(-1)
        buffer.write(np.full(length, 5, "f4"))
        assert tensor.min().item() == 5


def test_an_export_waits_for_queued_calls_on_any_stream_given_cuda(device, saxpy, keep_busy, torch):
    side = torch.cuda.Stream()
    for stream in torch.cuda.default_stream(), side, side:
        y = device.zeros(4, cuda=True)
        keep_busy(0.05)
        saxpy(x=X, y=y, a=1, threads=4)
        capsule = y.__dlpack__(stream=stream.cuda_stream or 1)
        with torch.cuda.stream(stream):
            assert torch.from_dlpack(capsule).tolist() == X.tolist()


def test_other_tensors_of_any_strides_are_copied_and_get_results_given_cuda(saxpy, torch, cupy):
    tensor, array = torch.ones(2, 4, device="cuda"), cupy.ones(8, "f4")
    saxpy(x=torch.arange(8.0, device="cuda", requires_grad=True), y=tensor.T, a=1, threads=8)
    saxpy(x=tensor[0], y=array[::-2], a=10, threads=4)
    assert tensor.tolist() == [[1, 3, 5, 7], [2, 4, 6, 8]] and array.tolist() == [1, 71, 1, 51, 1, 31, 1, 11]
    with pytest.raises(halcyte.Error, match="`x`"):
        saxpy(x=tensor.double(), y=array, a=1, threads=1)


def test_a_tensor_outlives_its_buffer_and_device_given_cuda(torch):
    device = halcyte.Device()
    tensor = torch.from_dlpack(device.buffer(X))
    device.zeros(4).__dlpack__()
    del device
    gc.collect()
    assert (tensor + 1).tolist() == [1, 2, 3, 4]
    torch.cuda._sleep(SLOW_CYCLES)
    result = tensor * 2
    del tensor
    assert result.tolist() == [0, 2, 4, 6]


def test_reused_memory_is_zero_and_free_of_its_last_tensors_work_given_cuda(device, torch):
    addresses = set()
    for _ in range(3):
        tensor = torch.from_dlpack(device.zeros(1234, cuda=True))
        assert not tensor.any()
        addresses.add(tensor.data_ptr())
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(SLOW_CYCLES)
            tensor.fill_(1)
        del tensor
    assert len(addresses) == 1


def test_a_buffer_that_a_recording_names_does_not_move_given_cuda(device, torch):
    buffer = device.buffer(X)
    recording = device.record(lambda encoder: encoder.clear(buffer))
    with pytest.raises(halcyte.Error, match="cuda=True"):
        torch.from_dlpack(buffer)
    del recording
    assert torch.from_dlpack(buffer).tolist() == X.tolist()


def test_a_host_tensor_gets_the_result_given_torch(saxpy, torch):
    y = torch.ones(4)
    saxpy(x=torch.arange(4.0, requires_grad=True), y=y, a=2, threads=4)
    assert y.tolist() == [1, 3, 5, 7]


def test_the_examples_gradients_are_torchs_own_given_torch(example, torch):
    torch.manual_seed(1)
    x, weights = (torch.rand(shape, device=example["torch_device"], requires_grad=True) for shape in [(50, 7), (7, 2)])
    ours = example["Activation"].apply(x, weights)
    theirs = x + weights[:, 1] * torch.sin(weights[:, 0] * x) ** 2
    gradients = [torch.autograd.grad((y * y).sum(), (x, weights)) for y in (ours, theirs)]
    torch.testing.assert_close((ours, gradients[0]), (theirs, gradients[1]), atol=1e-3, rtol=1e-3)


def test_the_example_learns_given_torch(example):
    losses = example["train"]()
    assert losses[-1] < losses[0] / 100
