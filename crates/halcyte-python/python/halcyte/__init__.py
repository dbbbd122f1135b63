"""Compute and rendering on Vulkan, Direct3D 12 and Metal, with shaders that are called like functions.

Start at `Device`. No call can cause undefined behaviour: misuse raises `Error`, and the device goes on working.
"""

import os

from . import _compiler, _native
from ._buffer import Buffer
from ._commands import Commands, Encoder, Readback, Recording
from ._device import Adapter, Device, Submission, adapters
from ._kernels import Kernels
from ._native import CompileError, DeviceLostError, Error, OutOfMemoryError
from ._render import RenderPass, RenderPipeline
from ._reports import Faults, Profile, ProfileRow
from ._shader import Kernel, Shader
from ._texture import Sampler, Texture

__all__ = [
    "Adapter",
    "Buffer",
    "Commands",
    "CompileError",
    "Device",
    "DeviceLostError",
    "Encoder",
    "Error",
    "Faults",
    "Kernel",
    "Kernels",
    "OutOfMemoryError",
    "Profile",
    "ProfileRow",
    "Readback",
    "Recording",
    "RenderPass",
    "RenderPipeline",
    "Sampler",
    "Shader",
    "Submission",
    "Texture",
    "adapters",
]
__version__ = _native.VERSION

_native.configure(_compiler.slang_dir(), _compiler.worker_command())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.after_fork)
