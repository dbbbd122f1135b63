import json

import numpy as np
import pytest
from conftest import SAXPY

import halcyte

X = np.arange(4, dtype="f4")


def test_an_encoder_runs_at_its_submit_and_after_the_queued_calls(device, saxpy):
    y, encoder = device.zeros(4), device.encoder()
    before = encoder.read(y)
    encoder.dispatch(saxpy, x=X, y=y, a=1, threads=4)
    with pytest.raises(halcyte.Error, match="not been submitted"):
        before.numpy()
    assert not y.numpy().any()
    y.write([10] * 4)
    assert encoder.submit().wait()
    assert (before.numpy().tolist(), y.numpy().tolist()) == ([10] * 4, [10, 11, 12, 13])
    for again in encoder.submit, lambda: encoder.clear(y):
        with pytest.raises(halcyte.Error, match="finished"):
            again()


def test_a_batch_that_is_refused_leaves_its_encoders_open(device, saxpy):
    y, encoder, finished, other = device.zeros(4), device.encoder(), device.encoder(), halcyte.Device()
    encoder.dispatch(saxpy, x=X, y=y, a=1, threads=4)
    finished.submit()
    for second, cause in (finished, "finished"), (encoder, "twice"), (other.encoder(), "another device"):
        with pytest.raises(halcyte.Error, match=cause):
            device.submit(encoder, second)
    encoder.submit()
    assert np.array_equal(y.numpy(), X)


def test_an_exception_drops_the_commands_and_a_refused_one_does_not(device, saxpy):
    y = device.buffer(X)
    with pytest.raises(ZeroDivisionError), device.encoder() as encoder:
        encoder.clear(y)
        raise ZeroDivisionError
    with device.encoder() as encoder:
        encoder.dispatch(saxpy, x=X, y=y, a=1, threads=4)
        with pytest.raises(halcyte.Error):
            encoder.dispatch(saxpy, x=X, y=y, threads=4)
    assert np.array_equal(y.numpy(), 2 * X)


def test_arrays_pass_between_an_encoders_commands_and_get_results_at_the_submit(device, saxpy):
    a, b = np.zeros(4, "f4"), np.zeros(4, "f4")
    with device.encoder() as encoder:
        encoder.dispatch(saxpy, x=X, y=a, a=2, threads=4)
        encoder.dispatch(saxpy, x=a, y=b, a=3, threads=4)
        with pytest.raises(halcyte.Error, match="`x` overlaps the array that `y` writes"):
            encoder.dispatch(saxpy, x=a[1:], y=b, a=3, threads=4)
        assert not a.any()
    assert np.array_equal([a, b], [2 * X, 6 * X])


def test_a_buffer_is_never_read_ahead_of_an_encoders_commands(device, saxpy):
    y, texture, copy = device.zeros(4), device.create_texture("r32_float", 4, dimension="1d"), device.zeros(4)
    with device.encoder() as encoder:
        encoder.dispatch(saxpy, x=X, y=y, a=1, threads=4)
        encoder.write(texture, y)
        encoder.write(copy, texture)
        with pytest.raises(halcyte.Error, match="`a` takes numbers from the host"):
            encoder.dispatch(saxpy, x=X, y=copy, a=y[1], threads=4)
    assert np.array_equal(copy, X)


def test_a_recording_replays_with_what_its_buffers_hold(device, saxpy):
    x, y, kept = device.zeros(4), device.zeros(4), []

    @device.record
    def step(encoder):
        temporary = device.zeros(4)
        encoder.dispatch(saxpy, x=x, y=temporary, a=2, threads=4)
        encoder.dispatch(saxpy, x=temporary, y=y, a=1, threads=4)
        kept.append(encoder)
        with pytest.raises(halcyte.Error, match="submit the recording"):
            encoder.submit()
        with pytest.raises(halcyte.Error, match="`y` is written, and a replay"):
            encoder.dispatch(saxpy, x=x, y=X.copy(), a=1, threads=4)

    x.write(X)
    step.submit()
    x.write(10 * X)
    device.submit(step, step)
    assert np.array_equal(y.numpy(), 42 * X)
    with pytest.raises(halcyte.Error, match="finished"):
        kept[0].clear(y)


def test_an_exception_while_recording_comes_through(device):
    with pytest.raises(ZeroDivisionError):
        device.record(lambda encoder: 1 / 0)


def test_the_profiler_counts_dispatches_and_groups(tmp_path):
    device = halcyte.Device(profile=True)
    saxpy, y = device.compile_shader("saxpy.slang", SAXPY).kernel(label="saxpy"), device.zeros(4)
    with device.encoder() as encoder, encoder.debug_group("step"):
        encoder.dispatch(saxpy, x=X, y=y, a=1, threads=4)
    saxpy(x=X, y=y, a=1, threads=4)
    profile = device.take_profile()
    assert {(row.kind, row.label): row.count for row in profile.rows} == {
        ("dispatch", "saxpy"): 2,
        ("group", "step"): 1,
    }
    assert all(row.min <= row.mean <= row.max for row in profile.rows) and "saxpy" in str(profile)
    profile.save_trace(tmp_path / "trace.json")
    assert "saxpy" in str(json.loads((tmp_path / "trace.json").read_text()))


def test_the_debug_mode_reports_faults_and_prints(kernel):
    device = halcyte.Device(debug=True)
    run = kernel("SpanMut<float> o;", 'if (i == 0) { args.o[9] = 1; printf("hello %d", 7); }', device=device)
    run(o=device.zeros(4), threads=1)
    faults = device.take_faults()
    assert (faults.total, faults.printed) == (1, ["hello 7"]) and "index 9" in faults.messages[0]
