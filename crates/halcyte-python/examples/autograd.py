"""Trains a small network whose activation is a Slang kernel, with gradients from Slang's `bwd_diff`.

On an NVIDIA GPU the tensors never leave it, and PyTorch reads the kernels' results where they were written. Elsewhere
they are the host's tensors, and are copied.
"""

import math
from pathlib import Path
from typing import Any

import torch

import halcyte

device = halcyte.Device()
torch_device = "cpu" if device.cuda_index is None or not torch.cuda.is_available() else f"cuda:{device.cuda_index}"
shader = device.load_shader(Path(__file__).with_name("activation.slang"))
forward_kernel, backward_kernel = shader.kernel("forward"), shader.kernel("backward")


def output(*shape: int) -> torch.Tensor:
    """A tensor for a kernel to write, in memory that both have if there is such."""
    return torch.zeros(shape) if torch_device == "cpu" else torch.from_dlpack(device.zeros(shape, cuda=True))


class Activation(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Takes `x` of shape (batch, features), and `weights` of shape (features, 2)."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(x, weights)
        y = output(*x.shape)
        forward_kernel(x=x, weights=weights, y=y, threads=x.numel())
        return y

    @staticmethod
    def backward(context: Any, dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x, weights = context.saved_tensors
        dx, dweights = output(*x.shape), output(*x.shape, 2)
        backward_kernel(x=x, weights=weights, dy=dy, dx=dx, dweights=dweights, threads=x.numel())
        return dx, dweights.sum(0)


def train(steps: int = 200, features: int = 32) -> list[float]:
    """Fits a sine, which the two linear layers alone cannot, and gives the loss at each step."""
    torch.manual_seed(0)
    x = torch.linspace(-math.pi, math.pi, 512, device=torch_device)[:, None]
    target = torch.sin(2 * x)
    first, last = torch.nn.Linear(1, features).to(torch_device), torch.nn.Linear(features, 1).to(torch_device)
    weights = torch.ones(features, 2, device=torch_device, requires_grad=True)
    optimizer = torch.optim.Adam([*first.parameters(), *last.parameters(), weights], lr=0.02)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(last(Activation.apply(first(x), weights)), target)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    losses = train()
    print(
        f"On {device.adapter.name}, with tensors on {torch_device}: the loss fell from {losses[0]:.4f} to {losses[-1]:.6f}"
    )
