"""The random numbers of the workloads that use PyTorch."""

import torch
from contract import Unavailable


def uniform(first: int, count: int) -> torch.Tensor:
    """Numbers from -1 to 1 on the GPU, as `uniform` in `halcyte/src/primitives.rs` gives them."""
    if not torch.cuda.is_available():
        raise Unavailable("PyTorch is built without CUDA")
    mixed = torch.arange(first + 1, first + count + 1, device="cuda")
    for factor, shift in (0x9E3779B1, 15), (0x85EBCA6B, 13), (0xC2B2AE35, 16):
        mixed = mixed * factor & 0xFFFFFFFF
        mixed ^= mixed >> shift
    return (mixed >> 8).float() / 2**23 - 1
