"""The package as a whole: its manual, its command, its compiler, and how its process ends."""

import inspect
import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import ROOT, SAXPY

import halcyte

BLOCKS = re.findall(
    r"^```(\w+)\n(.*?)^```", (ROOT / "docs/using/python.md").read_text("utf-8"), re.MULTILINE | re.DOTALL
)


def run_manual(needs_cuda):
    names = {}
    for language, code in BLOCKS:
        if language == "slang":
            Path(re.match(r"// (\S+)", code)[1]).write_text(code)
        elif language == "python" and (needs_cuda or "import torch" not in code):
            exec(compile(code, "python.md", "exec"), names)
    return names


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "saxpy" in run_manual(False)


def test_the_manuals_code_runs_given_cuda(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "torch" in run_manual(True)


def python(code, *arguments, **environment):
    script = f"import halcyte, os, sys\nSAXPY = {SAXPY!r}\n{inspect.cleandoc(code)}"
    command = [sys.executable, "-W", "ignore", "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_command_compiles_a_bundle_that_python_loads(device, tmp_path):
    command, source, bundle = Path(sysconfig.get_path("scripts"), "halcyte"), tmp_path / "a.slang", tmp_path / "a.hcb"
    source.write_text(SAXPY)
    done = subprocess.run([command, "compile", source, "-o", bundle], capture_output=True, text=True)
    assert done.returncode == 0 and "inside this process" not in done.stderr, done.stderr
    y = device.zeros(2)
    device.load_shader(bundle).kernel()(x=[1, 2], y=y, a=3, threads=2)
    assert y.numpy().tolist() == [3, 6]
    info = json.loads(subprocess.check_output([command, "info", "--json"]))
    assert [adapter["name"] for adapter in info["adapters"]] == [adapter.name for adapter in halcyte.adapters()]
    assert subprocess.run([command, "compile", tmp_path / "absent.slang"], capture_output=True).returncode != 0


def test_a_compiler_that_passes_its_limit_is_ended_and_python_goes_on():
    # Only a process of its own has a memory limit.
    code = """
        try:
            halcyte.Device().compile_shader("a.slang", SAXPY + "".join(f"int f{i}() {{ return {i}; }}" for i in range(9999)))
        except halcyte.CompileError as error:
            print(error, "slangpy" in sys.modules)
    """
    assert re.search(r"1 MiB.*False", python(code, HALCYTE_COMPILE_MIB="1", HALCYTE_CACHE=""), re.DOTALL)


def test_a_process_ends_cleanly_with_work_under_way():
    code = """
        device = halcyte.Device()
        saxpy, y = device.compile_shader("saxpy.slang", SAXPY).kernel(), device.zeros(4)
        saxpy(x=[1], y=y, a=1, threads=1)
        encoder = device.encoder()
        left_open = encoder.render_pass(device.create_texture("r8_unorm", 1, attachment=True))
        left_open.__enter__()
        print("done")
    """
    assert python(code) == "done\n"


if hasattr(os, "fork"):

    def test_a_forked_child_is_refused_and_leaves_the_parents_objects_alone():
        code = """
            device = halcyte.Device()
            buffer = device.buffer([1, 2], "i4")
            if os.fork() == 0:
                try:
                    buffer.numpy()
                except halcyte.Error as error:
                    print(error, flush=True)
                del buffer, device
                os._exit(0)
            print(os.wait()[1], buffer.numpy())
        """
        assert re.fullmatch(r".*after a fork.*\n0 \[1 2\]\n", python(code))


def test_an_adapter_is_chosen_by_number_or_name():
    first = halcyte.adapters()[0]
    assert halcyte.Device(0).adapter == halcyte.Device(first.name[1:].upper()).adapter == first
    for wrong in 99, "no such GPU":
        with pytest.raises(halcyte.Error, match="adapter"):
            halcyte.Device(wrong)


def test_everything_public_has_a_docstring_and_types():
    for name in halcyte.__all__:
        item = getattr(halcyte, name)
        members = [member for name, member in vars(item).items() if not name.startswith("_")]
        for documented in [item, *(it for it in members if callable(it) or isinstance(it, property))]:
            assert documented.__doc__, documented
    assert all(Path(halcyte.__file__).with_name(name).exists() for name in ["py.typed", "_native.pyi"])
