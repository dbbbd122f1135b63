"""cuBLAS, through PyTorch, on the matrices of `halcyte/src/gemm.rs`."""

import torch
from contract import Run
from seeded import uniform

# The type, and the error that the sum of a row of the result may have for each of its elements.
KINDS = {"gemm_f32": (torch.float32, 1e-5), "gemm_f16": (torch.float16, 5e-4)}


class Product:
    def __init__(self, workload: str, side: int) -> None:
        # TF32 would drop 13 bits of every number.
        torch.set_float32_matmul_precision("highest")
        dtype, self.tolerance = KINDS[workload]
        self.a, self.b = uniform(0, 2 * side * side).to(dtype).view(2, side, side)
        self.c = torch.zeros_like(self.a)
        self.start, self.end = (torch.Event(enable_timing=True) for _ in range(2))

    def frame(self) -> list[tuple[str, float, str]]:
        # While the first runs the second is launched, so its time is the GPU's alone.
        for event in self.start, self.end:
            torch.mm(self.a, self.b, out=self.c)
            event.record()
        self.end.synchronize()
        return [("gpu", 1e3 * self.start.elapsed_time(self.end), "µs")]

    def check(self) -> None:
        a, b, c, signs = (x.cpu().double() for x in (self.a, self.b, self.c, uniform(0, len(self.a)).sign()))
        if not (c @ signs - a @ (b @ signs)).abs().max() <= self.tolerance * len(a):
            raise ValueError("wrong result of the product")


def prepare(workload: str, quick: bool) -> Run:
    return Product(workload, 128 if quick else 4096)
