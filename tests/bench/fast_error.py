"""Prints how far --fast is from the exact run, and how much quicker.

Usage: fast_error.py PROGRAM long|random [WORD]. The long runs take seconds and have plain
schedules. With a word, only the runs that have it in their name.
"""

import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from random_kernels import RandomKernel

Workload = dict[str, object]
FLAT = ["--set", "dram={model: flat, bandwidth: 200 B/cycle, latency: 100 cycles}"]
FIRST_SEED = 20_000  # the rules for skipping were developed on lower ones


def one_op(kind: str, shapes: list[list[int]], **attributes: object) -> Workload:
    tensors = {f"x{i}": {"shape": shape, "dtype": "bf16"} for i, shape in enumerate(shapes)}
    op: dict[str, object] = {"type": kind, "inputs": list(tensors), "output": "y"}
    return {"tensors": tensors, "ops": [op | attributes]}


def matmul(m: int, n: int, k: int) -> Workload:
    return one_op("matmul", [[m, k], [n, k]], transpose_b=True)


def attention(batch: int, queries: int, keys: int, **attributes: object) -> Workload:
    kv = [batch, 8, keys, 128]
    return one_op("attention", [[batch, 32, queries, 128], kv, kv], **attributes)


def conv(batch: int, channels: int, side: int) -> Workload:
    return one_op("conv", [[batch, channels, side, side], [channels, channels, 3, 3]], padding=1)


def perceptron(layers: int, rows: int, width: int) -> Workload:
    tensors = {f"w{i}": {"shape": [width, width]} for i in range(layers)}
    ops = [op for i in range(layers) for op in (
        {"type": "matmul", "inputs": [f"h{i}", f"w{i}"], "output": f"m{i}"},
        {"type": "layer_norm", "inputs": [f"m{i}"], "output": f"h{i + 1}"})]
    return {"tensors": {"h0": {"shape": [rows, width]}, **tensors}, "ops": ops}


def long_runs(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each with the words that follow `tilesim run`."""
    runs: list[tuple[str, Workload, list[str]]] = [
        ("matmul", matmul(32768, 32768, 8192), ["h100"]),
        ("matmul ragged", matmul(20000, 11000, 5000), ["h100"]),
        ("matmul wide", matmul(8192, 128256, 4096), ["h100"]),
        ("matmul decode", matmul(16, 1_000_000, 32768), ["h100"]),
        ("matmul deep", matmul(1024, 1024, 1_000_000), ["h100"]),
        ("matmul", matmul(32768, 16384, 16384), ["h100-sm"]),
        ("matmul", matmul(16384, 16384, 8192), ["npu"]),
        ("matmul ragged", matmul(9000, 11000, 7000), ["npu", "--set", "cores=4"]),
        ("matmul decode", matmul(8, 524288, 16384), ["npu"]),
        ("matmul", matmul(8192, 8192, 8192), ["edge-npu"]),
        ("matmul", matmul(131072, 131072, 32768), ["npu", *FLAT]),
        ("add", one_op("add", [[4194304, 4096]] * 2), ["h100"]),
        ("add", one_op("add", [[1048576, 4096]] * 2), ["npu"]),
        ("softmax", one_op("softmax", [[131072, 128256]]), ["h100"]),
        ("conv", conv(16384, 256, 28), ["h100"]),
        ("conv", conv(8192, 256, 56), ["npu"]),
        ("conv", conv(4096, 128, 56), ["edge-npu"]),
        ("attention", attention(4, 8192, 8192), ["h100"]),
        ("attention causal", attention(16, 8192, 8192, causal=True), ["h100"]),
        ("attention window", attention(12, 16384, 16384, causal=True, window=2048), ["h100"]),
        ("attention decode", attention(512, 1, 16384), ["h100"]),
        ("attention causal", attention(1, 32768, 32768, causal=True), ["h100-sxm"]),
        ("experts", one_op("grouped_matmul", [[131072, 4096], [8, 4096, 14336]],
                           groups=[40000, 3000, 25000, 900, 31000, 172, 20000, 11000]),
         ["h100-sxm"]),
        ("attention causal", attention(32, 8192, 8192, causal=True), ["npu"]),
        ("attention causal", attention(16, 8192, 8192, causal=True), ["h100-sm"]),
        ("200 layers", perceptron(200, 2048, 2048), ["h100"]),
        ("200 layers", perceptron(200, 2048, 4096), ["npu"]),
        ("100 layers", perceptron(100, 1024, 2048), ["edge-npu"]),
    ]
    for number, (name, workload, hardware) in enumerate(runs):
        file = folder / f"{number}.json"
        file.write_text(json.dumps(workload))
        yield f"{name} on {hardware[0]}", [str(file), "--hw", *hardware]
    reference = Path(os.environ.get("REFERENCE", "../shared/reference"))
    if not reference.is_dir():
        return
    for problem in 9, 13:
        yield f"contest problem {problem}", [
            f"{reference}/contest/{folder_name}/{problem}.json"
            for folder_name in ("problems", "schedules/second")]
    model = str(next((reference / "llm").glob("*[Ll]lama*8[Bb]*")))
    for tokens, context in (512, 0), (1, 8192):
        yield f"Llama 8B, {tokens} tokens, on h100", [
            model, "--hw", "h100", "--dim", "batch=1", "--dim", f"tokens={tokens}",
            "--dim", f"context={context}"]


def random_runs(program: str, folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Those that are valid, long enough to skip in, and short enough for an exact run."""
    files = folder / "workload.json", folder / "schedule.json"
    for kernel in map(RandomKernel, itertools.count(FIRST_SEED)):
        files[0].write_text(json.dumps(kernel.workload))
        files[1].write_text(json.dumps(kernel.schedule))
        words = [*map(str, files), "--hw", kernel.chip]
        done = subprocess.run([program, "check", *words, "--json"], capture_output=True)
        if done.returncode == 0 and 25_000 <= json.loads(done.stdout)["steps"] <= 1_000_000:
            yield kernel.name, words


def timed(program: str, words: list[str]) -> tuple[dict[str, float], float]:
    """The results, and the CPU seconds of the command and its workers."""
    def seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime
    start = seconds()
    done = subprocess.run([program, "run", *words, "--json"], capture_output=True, check=True)
    return json.loads(done.stdout), seconds() - start


def summary(errors: list[float], tolerated: float) -> str:
    sizes = [abs(error) for error in errors]
    return (f"mean error {statistics.mean(sizes):.2%}, worst {max(sizes):.2%}, "
            f"{sum(size > tolerated for size in sizes)} of {len(sizes)} above {tolerated:.0%}")


def main() -> None:
    program, kind, *wanted = sys.argv[1:]
    errors, dram_errors, gains, gains_on_many = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        runs = (long_runs(Path(folder)) if kind == "long"
                else itertools.islice(random_runs(program, Path(folder)), 300))
        for name, words in runs:
            if not all(word in name for word in wanted):
                continue
            exact, exact_seconds = timed(program, words)
            fast, fast_seconds = timed(program, [*words, "--fast"])
            errors.append(fast["simulated_cycles"] / exact["simulated_cycles"] - 1)
            gains.append(exact_seconds / fast_seconds)
            if name.endswith(("h100", "h100-sxm")):
                gains_on_many.append(gains[-1])
            fast_bytes, exact_bytes = (
                run["dram_read_bytes"] + run["dram_written_bytes"] for run in (fast, exact))
            dram_errors.append(fast_bytes / exact_bytes - 1)
            print(f"{name:34} time {errors[-1]:+6.2%}, DRAM {dram_errors[-1]:+6.1%} "
                  f"{exact['steps']:9} steps, {fast['simulated_steps']:7} simulated  "
                  f"{exact_seconds:5.1f} s, {gains[-1]:5.1f}x", flush=True)
    print(f"time: {summary(errors, 0.02)}\nDRAM bytes: {summary(dram_errors, 0.05)}\n"
          f"median gain {statistics.median(gains):.0f}x, "
          f"and {statistics.median(gains_on_many or [0]):.0f}x on 132 cores")


if __name__ == "__main__":
    main()
