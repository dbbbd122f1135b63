import numpy as np
import pytest

import halcyte

NUMBERS = np.random.default_rng(2).integers(-1000, 1000, 5000).astype("i4")


@pytest.mark.parametrize(("dtype", "op"), [("i4", "sum"), ("f4", "max"), ("i8", "min")])
def test_reduce_agrees_with_numpy(device, dtype, op):
    numbers = NUMBERS.astype(dtype)
    assert device.kernels.reduce(numbers, op).item() == getattr(numbers, op)()


def test_scans_agree_with_numpy(device):
    buffer, sums = device.buffer(NUMBERS), NUMBERS.cumsum()
    assert np.array_equal(device.kernels.scan(buffer, exclusive=True), sums - NUMBERS)
    device.kernels.scan(buffer, out=buffer)
    assert np.array_equal(buffer, sums)


def test_selections_agree_with_numpy(device):
    kept, count = device.kernels.select(NUMBERS, "less", -5)
    assert np.array_equal(kept[: count.item()], NUMBERS[NUMBERS < -5])
    rows = np.stack([NUMBERS, -NUMBERS, NUMBERS], 1)
    kept, count = device.kernels.select_flagged(rows, (NUMBERS > 0).astype("u4"))
    assert np.array_equal(kept[: count.item()], rows[NUMBERS > 0])


def test_a_histogram_agrees_with_numpy(device):
    expected = np.bincount(NUMBERS[(NUMBERS >= 0) & (NUMBERS < 500)] // 50)
    assert np.array_equal(device.kernels.histogram(NUMBERS, 10, (0, 500)), expected)


def test_sorts_are_stable_and_reach_arrays(device):
    keys, values = NUMBERS.copy(), device.buffer(range(5000), "u4")
    device.kernels.sort(keys, values, descending=True)
    order = np.argsort(-NUMBERS, kind="stable")
    assert np.array_equal(keys, NUMBERS[order]) and np.array_equal(values, order)


def test_matrix_products_agree_with_numpy(device):
    a, b = (NUMBERS[:210] % 7).reshape(2, 15, 7).astype("f4"), (NUMBERS[:63] % 5 - 2).reshape(9, 7).astype("f4")
    assert np.array_equal(device.kernels.gemm(a, b.T), a @ b.T)
    out, bias = np.ones((15, 9), "f4"), np.arange(9, dtype="f2")
    options = {"transpose_b": True, "alpha": 2, "beta": 3, "bias": bias, "activation": "relu"}
    device.kernels.gemm(a[0].astype("f2"), b.astype("f2"), out=out, **options)
    assert np.array_equal(out, np.maximum(2 * a[0] @ b.T + 3 + bias, 0))
    for wrong, message in [(b, "make no product"), (b.T.astype("f2"), "`b` must have float32")]:
        with pytest.raises(halcyte.Error, match=message):
            device.kernels.gemm(a, wrong)


def test_primitives_replay(device):
    rows, total = device.zeros((100, 2), "i4"), device.zeros(1, "i4")

    @device.record
    def work(encoder):
        encoder.kernels.fill(rows[10:], (1, 2))
        encoder.kernels.reduce(rows, out=total)

    assert total.item() == 0
    work.submit()
    assert total.item() == 270


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda kernels: kernels.reduce(NUMBERS.astype("u1")), "uint8"),
        (lambda kernels: kernels.reduce(NUMBERS, "mean"), "`op`"),
        (lambda kernels: kernels.scan(NUMBERS, out=NUMBERS.astype("u4")), "`out`"),
        (lambda kernels: kernels.select(NUMBERS, "less", 0.5), "`operand`"),
        (lambda kernels: kernels.sort(NUMBERS.copy(), NUMBERS[1:].copy()), "`values`"),
        (lambda kernels: kernels.sort(NUMBERS.copy(), bits=range(40)), "bits"),
        (lambda kernels: kernels.fill(NUMBERS.copy(), (1, 2)), "`value`"),
        (lambda kernels: kernels.histogram(NUMBERS, 4, (5, 5)), "range"),
        (lambda kernels: kernels.histogram(NUMBERS.view("u4"), 4, (0, np.uint32(0))), "range"),
    ],
)
def test_misuse_is_an_error_that_says_what_is_wrong(device, misuse, message):
    with pytest.raises(halcyte.Error, match=message):
        misuse(device.kernels)
