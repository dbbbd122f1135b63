"""GPT-2 in PyTorch, with a static key-value cache and CUDA graphs, on the weights of `halcyte/src/language.rs`."""

import math
import time
from collections.abc import Callable
from functools import partial, reduce

import torch
from contract import Run
from seeded import uniform
from torch import Tensor
from torch.nn import functional

HEAD = 64

# Takes a layer's number, and its queries, keys and values by head and position.
Attend = Callable[[int, Tensor], Tensor]


def weight(name: str, *shape: int) -> Tensor:
    first = reduce(lambda total, byte: (31 * total + byte) % 1009, name.encode(), 0) << 20
    centre = 1 if "ln_" in name and name.endswith("weight") else 0
    return centre + (2 if name.startswith("wpe") else 0.0625) * uniform(first, math.prod(shape)).view(shape)


def seeded(layers: int, width: int, vocabulary: int) -> dict[str, Tensor]:
    shapes: dict[str, tuple[int, ...]] = {"ln_f": (width,)}
    for layer in range(layers):
        shapes |= {f"h.{layer}.{name}": (width,) for name in ("ln_1", "ln_2")}
        for name, *sides in ("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1):
            shapes[f"h.{layer}.{name}"] = tuple(side * width for side in sides)
    weights = {"wte": weight("wte.weight", vocabulary, width), "wpe": weight("wpe.weight", 1024, width)}
    for name, shape in shapes.items():
        weights[name] = weight(f"{name}.weight", *shape).t().contiguous()
        weights[f"{name}.bias"] = weight(f"{name}.bias", shape[-1])
    return weights


def logits(weights: dict[str, Tensor], layers: int, x: Tensor, attend: Attend, last: int) -> Tensor:
    """Those of the `last` rows of the embedded tokens `x`."""

    def norm(name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], weights[name], weights[f"{name}.bias"])

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[name], weights[f"{name}.bias"])

    for layer in range(layers):
        fresh = linear(f"h.{layer}.attn.c_attn", norm(f"h.{layer}.ln_1", x))
        attended = attend(layer, fresh.view(len(x), 3, -1, HEAD).permute(1, 2, 0, 3))
        x = x + linear(f"h.{layer}.attn.c_proj", attended.transpose(0, 1).reshape(x.shape))
        hidden = functional.gelu(linear(f"h.{layer}.mlp.c_fc", norm(f"h.{layer}.ln_2", x)), approximate="tanh")
        x = x + linear(f"h.{layer}.mlp.c_proj", hidden)
    return functional.linear(norm("ln_f", x[-last:]), weights["wte"])


def causal(_: int, fresh: Tensor) -> Tensor:
    query, key, value = fresh[:, None]
    return functional.scaled_dot_product_attention(query, key, value, is_causal=True)[0]


def capture(work: Callable[[], None]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    # The libraries choose their kernels and take their memory in a first run.
    work()
    with torch.cuda.graph(graph):
        work()
    return graph


class Language:
    def __init__(self, layers: int, width: int, vocabulary: int, count: int) -> None:
        torch.set_float32_matmul_precision("highest")
        self.layers, self.count, self.weights = layers, count, seeded(layers, width, vocabulary)
        # The cache is no longer than the text, since attention reads all of it.
        self.cache = torch.zeros(layers, 2, width // HEAD, 2 * count, HEAD, device="cuda")
        self.tokens = torch.arange(2 * count, device="cuda") * 7919 % vocabulary
        self.masks = torch.full((2 * count, 2 * count), -math.inf, device="cuda").triu(1)
        self.position, self.token = (torch.zeros(1, dtype=torch.long, device="cuda") for _ in range(2))
        self.prompt = capture(self.read)
        # Which form of attention is faster for one query depends on the GPU.
        steps = [capture(partial(self.write, fused)) for fused in (False, True)]
        self.step = min(steps, key=lambda step: min(self.generate(step)[1] for _ in range(3)))

    def choose(self, x: Tensor, attend: Attend) -> None:
        torch.argmax(logits(self.weights, self.layers, x, attend, 1), dim=1, out=self.token)
        self.tokens.index_copy_(0, self.position, self.token)

    def read(self) -> None:
        def attend(layer: int, fresh: Tensor) -> Tensor:
            self.cache[layer, :, :, : self.count] = fresh[1:]
            return causal(layer, fresh)

        self.position.fill_(self.count)
        self.choose(self.weights["wte"][self.tokens[: self.count]] + self.weights["wpe"][: self.count], attend)

    def write(self, fused: bool) -> None:
        position = self.position.clone()
        mask = self.masks.index_select(0, position)

        def attend(layer: int, fresh: Tensor) -> Tensor:
            query, (keys, values) = fresh[0], self.cache[layer].index_copy_(2, position, fresh[1:])
            if fused:
                return functional.scaled_dot_product_attention(query[None], keys[None], values[None], mask)[0]
            return torch.baddbmm(mask, query, keys.mT, alpha=HEAD**-0.5).softmax(-1) @ values

        self.position += 1
        word, place = self.weights["wte"].index_select(0, self.token), self.weights["wpe"].index_select(0, position)
        self.choose(word + place, attend)

    def generate(self, step: torch.cuda.CUDAGraph) -> tuple[float, float]:
        """The seconds until the first token, and for each later one. Those stay on the GPU until the end."""
        start = time.perf_counter()
        self.prompt.replay()
        self.token.item()
        first = time.perf_counter()
        for _ in range(self.count - 1):
            step.replay()
        self.text = self.tokens.cpu()
        return first - start, (time.perf_counter() - first) / (self.count - 1)

    def frame(self) -> list[tuple[str, float, str]]:
        prompt, token = self.generate(self.step)
        return [("prompt", 1e6 * prompt, "µs"), ("token", 1e6 * token, "µs")]

    def check(self) -> None:
        """Each token must be the likeliest after those before it, on the host and with no cache, but for rounding."""
        weights = {name: tensor.cpu() for name, tensor in self.weights.items()}
        x = weights["wte"][self.text[:-1]] + weights["wpe"][: len(self.text) - 1]
        expected = logits(weights, self.layers, x, causal, self.count)
        if not (expected < expected.gather(1, self.text[self.count :, None]) + 1e-3).all():
            raise ValueError("wrong result of gpt2: a token is not the likeliest")


def prepare(_: str, quick: bool) -> Run:
    return Language(2, 128, 500, 8) if quick else Language(6, 768, 50_257, 128)
