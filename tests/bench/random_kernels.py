"""Single kernels at the sizes of real models, with a random schedule for a random chip."""

import random

Json = dict[str, object]
CHIPS = ["h100-sxm", "h100-sxm", "b200-sxm", "a100-sxm", "l40s", "wormhole", "tpu-v5p"]
HAVE_CLUSTERS = {"h100-sxm", "b200-sxm", "wormhole"}
ORDERS = ["raster", "raster", "snake", "column", {"grouped": 4}, {"grouped": 8}, {"grouped": 16}]
MASKS: list[Json] = [{}, {"causal": True}, {"causal": True}, {"causal": True, "window": 1024},
                     {"causal": True, "chunk": 2048}]


def tensor(*shape: int, dtype: str = "bf16") -> Json:
    return {"shape": list(shape), "dtype": dtype}


def op(kind: str, inputs: str, output: str, **attributes: object) -> Json:
    """Each tensor's name is one letter."""
    return {"type": kind, "inputs": list(inputs), "output": output, **attributes}


class RandomKernel:
    """Its schedule may well not fit the chip."""

    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        pick = self.draw.choice
        self.chip = pick(CHIPS)
        scale = 2 if self.chip == "tpu-v5p" else 1
        self.tile = {"h": scale * pick([64, 128, 128, 256]), "w": scale * pick([64, 128, 256]),
                     "k": scale**2 * pick([32, 64, 128])}
        self.choices: Json = {"tile": self.tile, "order": pick(ORDERS),
                              "buffers": pick([2, 3, 4]), "persistent": self.draw.random() < 0.8}
        if self.chip in HAVE_CLUSTERS and self.draw.random() < 0.4:
            self.choices["cluster"] = {"h": pick([2, 2, 4]), "w": 1}
        self.weight_dtype = pick(["bf16", "bf16", "bf16", "int8", "mxfp4", "fp8_block"])
        self.of_schedule: Json = {}
        make = pick([self.matmul, self.matmul, self.attention, self.attention, self.gated,
                     self.experts, self.convolution, self.norm])
        self.name = f"{make.__name__} {seed} on {self.chip}"
        tensors, ops = make()
        self.workload: Json = {"tensors": tensors, "ops": ops}
        subgraph: Json = {"ops": [one["output"] for one in ops], **self.choices}
        self.schedule: Json = {"version": 2, "subgraphs": [subgraph], **self.of_schedule}

    def operands(self) -> tuple[Json, Json]:
        pick = self.draw.choice
        k = pick([512, 1024, 2880, 4096, 7168, 14336])
        return (tensor(pick([16, 64, 512, 2048, 4096, 5000, 8192, 16384, 65536]), k),
                tensor(pick([1024, 4096, 7168, 11008, 14336, 32000]), k, dtype=self.weight_dtype))

    def matmul(self) -> tuple[Json, list[Json]]:
        self.choices["split"] = self.draw.choice([1, 1, 1, 1, 2, 4])
        x, w = self.operands()
        return {"x": x, "w": w}, [op("matmul", "xw", "y", transpose_b=True)]

    def gated(self) -> tuple[Json, list[Json]]:
        x, w = self.operands()
        return {"x": x, "w": w, "v": w}, [
            op("matmul", "xw", "g", transpose_b=True), op("matmul", "xv", "u", transpose_b=True),
            op("silu", "g", "a"), op("mul", "au", "y")]

    def attention(self) -> tuple[Json, list[Json]]:
        pick = self.draw.choice
        queries = pick([1, 512, 1500, 2048, 4096, 8192, 16384])
        keys = queries + (pick([4096, 8191, 32768]) if queries == 1 else pick([0, 0, 0, 4096]))
        heads, groups = pick([(32, 8), (28, 4), (16, 16), (64, 8), (40, 8), (8, 1)])
        batch, size = pick([32, 128] if queries == 1 else [1, 2, 4, 8]), pick([64, 128])
        del self.tile["w"]
        self.tile["k"] = max(self.tile["k"], 64)
        self.choices["order"] = pick(["raster", "balanced"])
        if queries == 1:
            self.tile["batch"] = heads // groups
            self.choices["split"] = pick([1, 4, 8])
            self.choices.pop("cluster", None)
        cached = tensor(batch, groups, keys, size)
        return ({"q": tensor(batch, heads, queries, size), "k": cached, "v": cached},
                [op("attention", "qkv", "y", **pick(MASKS))])

    def experts(self) -> tuple[Json, list[Json]]:
        pick = self.draw.choice
        mean = pick([20, 200, 1000, 4000])
        groups = [int(self.draw.expovariate(1 / mean)) for _ in range(pick([8, 32, 128]))]
        k = pick([2048, 2880, 4096])
        weights = tensor(len(groups), k, pick([768, 2880, 4096]), dtype=self.weight_dtype)
        return ({"x": tensor(sum(groups), k), "w": weights},
                [op("grouped_matmul", "xw", "y", groups=groups)])

    def convolution(self) -> tuple[Json, list[Json]]:
        pick = self.draw.choice
        channels, side, window = pick([64, 128, 256, 512]), pick([14, 28, 56, 112]), pick([1, 3, 3])
        self.tile["k"] = window**2 * pick([16, 32, 64])
        self.of_schedule["channels_last"] = True
        return ({"x": tensor(pick([8, 32, 128]), channels, side, side),
                 "w": tensor(channels * pick([1, 2]), channels, window, window)},
                [op("conv", "xw", "c", padding=window // 2, stride=pick([1, 1, 2])),
                 op("relu", "c", "y")])

    def norm(self) -> tuple[Json, list[Json]]:
        pick = self.draw.choice
        self.choices = {"tile": {"h": pick([1, 2, 4])}}
        rows = tensor(pick([8192, 65536, 262144]), pick([768, 4096, 5120, 32000]))
        return {"x": rows, "r": rows}, [op("add", "xr", "s"),
                                        op(pick(["rms_norm", "softmax"]), "s", "y")]
