"""Usage: seed.py TILESIM FOLDER. Fills FOLDER/TARGET with first inputs, made of our examples."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import onnx.parser
import yaml

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "schedules"
RELEASED = SOURCE / "tests/data/released"
# With every key that a typed schedule may have.
SECOND_VERSION = """tensors:
  x: {shape: [2, 4, 9, 9]}
  f: {shape: [4, 2, 3, 3]}
  k: {shape: [2, 2, 7, 5]}
ops:
  - {type: conv, inputs: [x, f], output: c, groups: 2, stride: 2, padding: 1}
  - {type: attention, inputs: [c, k, k], output: a, causal: true}
  - {type: softmax, inputs: [a], output: y}
---
version: 2
pinned: [f]
channels_last: true
subgraphs:
  - {ops: [c], tile: {w: 3, h: [2, 3], k: 9, batch: 2}, retain: [c], order: {grouped: 2}}
  - {ops: [a], tile: {h: 2, k: 3}, split: 2, buffers: 3, order: balanced, prefetch: true}
  - {ops: [y], tile: {k: 2}, output_mode: auto, claimed_cycles: 9}
"""
LAYERS = """tensors:
  h0: {shape: [16, 16]}
  w: {shape: [16, 16], weight: true}
ops:
  - repeat: 3
    ops:
      - {type: matmul, inputs: [h$i, w], output: h$(i+1), layer: mix}
"""
# With the keys that say what is shared, placed and overlapped.
PLACED = """version: 2
placement: {h1: sram, h2: sram}
subgraphs:
  - {ops: [h1], tile: {w: 8, h: 8}, cluster: {h: 2, w: 2}, resident_tiles: 2, subtiles: 2}
  - {ops: [h2], tile: {k: 8}, split: 2, workspace: sram, overlap: true, setup_cycles: 9}
  - {ops: [h3], overlap: true, take_turns: true, persistent: false, align_groups: true}
"""
PLACING_CHIP = """extends: npu
cores: 4
interconnect: {multicast: 4}
compute: {resident_tiles: 2}
memories:
  sram: {capacity: 64 KiB, bandwidth: 64 B/cycle, latency: 9 cycles, shared_by: 4}
  flash: {capacity: 1 MiB, bandwidth: 1 GB/s, holds: weights, area: 0, read_energy: 9 pJ/B}
"""
# Each of these has a new name, or none.
OLD_KEYS = """extends: h100-sm
plain_schedule: {whole_ops: true}
launch: {attention_cost: 9 us, paging_bandwidth: 1 GB/s}
dma: {pixel_cost: 2 cycles}
compute: {tile_sides: multiples, fast_dtype_share: 0.5, sustained_share: 1, dtype_rates: {fp8: 2}}
"""
SMALL_MODEL = """model_type: llama, num_hidden_layers: 2, vocab_size: 96, hidden_size: 64,
  intermediate_size: 64, num_attention_heads: 8, num_key_value_heads: 8, head_dim: 8"""
MODEL_PARTS = {
    "$experts": "num_experts: 4, num_experts_per_tok: 2",
    "$latent": "kv_lora_rank: 16, q_lora_rank: 8, qk_nope_head_dim: 8, qk_rope_head_dim: 4",
}
MODELOPT = [
    {"quant_algo": "W4A8_AWQ", "group_size": 16, "has_zero_point": True,
     "kv_cache_quant_algo": "FP8", "exclude_modules": ["lm_head", "model.layers.0.mlp*"]},
    {"quant_algo": "MIXED_PRECISION", "quantized_layers": {
        "model.layers.0.self_attn.o_proj": {"quant_algo": "FP8"},
        "model.layers.1.mlp.down_proj": {"quant_algo": "NVFP4", "group_size": 16}}},
]


def text_of(name):
    return re.sub(r"(?m)^#.*\n", "", Path(__file__).with_name(name).read_text())


def models():
    for line in text_of("models.txt").splitlines():
        inputs, nodes = line.split(" | ")
        literal = r"(?<!value) = ((int64|float)\S* \{.*?\})"
        nodes = re.sub(literal, r" = Constant<value = \1>()", nodes)
        head = '<ir_version: 10, opset_import: ["": 20]>'
        text = f"{head} g ({inputs}) => (float y) {{ {nodes} }}"
        yield onnx.parser.parse_model(text).SerializeToString()


def language_models():
    for line in text_of("families.txt").splitlines():
        for name, keys in MODEL_PARTS.items():
            line = line.replace(name, keys)
        config = yaml.safe_load(f"{{{SMALL_MODEL}, {line}}}")
        multimodal = {"model_type": config["model_type"], "text_config": config}
        layout = "dp: 2, ep: 2" if "num_experts" in config else "pp: 2, tp: 2"
        yield f"{{chips: 4, batch: 4, context: 7, {layout}}}\n---\n{json.dumps(config)}"
        yield f"{{chips: 1, tokens: 9}}\n---\n{json.dumps(multimodal)}"
    config = json.dumps(yaml.safe_load(f"{{{SMALL_MODEL}}}"))
    for section in MODELOPT:
        beside = json.dumps({"quantization": section})
        yield f"{{chips: 2, tokens: 3}}\n---\n{config}\n---\n{beside}"


def shrunk(database, copy):
    """With small pages, since the time for an input grows with its size."""
    shutil.copyfile(database, copy)
    with closing(sqlite3.connect(copy)) as connection:
        connection.executescript("PRAGMA page_size = 512; VACUUM")
    return copy.read_bytes()


def without_comments(path):
    return re.sub(r" *(#|//).*\n", "\n", path.read_text()).lstrip()


def main(tilesim, folder):
    def add(target, content):
        (folder / target).mkdir(parents=True, exist_ok=True)
        counts[target] = counts.get(target, 0) + 1
        path = folder / target / f"seed-{counts[target]}.{target}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def output_of(*words):
        return subprocess.run([tilesim, *words], check=True, capture_output=True, text=True).stdout

    counts = {}
    add("sweep", "compute.rows+compute.cols=32,64,128")
    add("sweep", "dram={model: flat, bandwidth: 1 GB/s}, {latency: 5 ns}")
    add("sweep", "dim.batch+dim.dp=1,2")
    add("sweep", "dim: {tp: [1, 2]}\nweight_dtype: [fp8, int4]\ncompress_weights: ['2:4+3', 4]\n"
                 "memories: {sram: {capacity: [1 MiB, 2 MiB]}}\n")
    workloads = [output_of("import", add("onnx", model)) for model in models()]
    for line in text_of("ops.txt").splitlines():
        workloads.append("chips: 4\ntensors: {{{}}}\nops: [{}]\n".format(*line.split(" | ")))
    for workload in workloads:
        path = add("workload", workload)
        output_of("schedule", path, "--objective=analytic", "--time=0.1", "-o", folder / "s.yaml")
        add("schedule", f"{workload}\n---\n{(folder / 's.yaml').read_text()}")
    for path in sorted(EXAMPLES.glob("*.yaml")):
        text = without_comments(path)
        if "\nops:" in text and len(text) < 2000:
            add("workload", text)
        if workload := re.match(r"# For (\S+\.yaml):", path.read_text()):
            add("schedule", f"{without_comments(EXAMPLES / workload[1])}\n---\n{text}")
    for case in json.loads((SOURCE / "tests/data/contest/cases.json").read_text()):
        add("workload", json.dumps(case["problem"]))
        add("schedule", f"{json.dumps(case['problem'])}\n---\n{json.dumps(case['schedule'])}")
    add("schedule", SECOND_VERSION)
    add("schedule", f"{LAYERS}---\n{PLACED}")
    add("schedule", f"{LAYERS}---\n{PLACED.replace('h1: sram', 'h1: bank')}")
    for model in language_models():
        add("llm", model)
    add("topology", (SOURCE / "examples/scalesim/layers.csv").read_text())
    add("topology", "Layer,M,N,K,Sparsity,\r\nTitle,\r\na,7,5,3,2:4,\r\n")
    array = (SOURCE / "examples/scalesim/array.cfg").read_text()
    add("cfg", array + "[sparsity]\nSparsitySupport = true\n")
    add("cfg", array.replace("CALC", "USER").replace("Dataflow", "Bandwidth: 2, 9\nDataflow"))
    for table in text_of("measurements.txt").split("\n\n"):
        add("measurements", table)
    add("config", OLD_KEYS)
    for name in ("phone", "microcontroller"):
        add("config", without_comments(SOURCE / f"examples/edge/{name}.yaml"))
    job = [add("workload", LAYERS), "--hw", add("config", PLACING_CHIP)]
    (folder / "s.yaml").write_text(PLACED)
    (folder / "sweep.db").unlink(missing_ok=True)
    output_of("run", *job, folder / "s.yaml", "--trace", folder / "trace.db")
    output_of("sweep", *job, "--schedule=plain", "--vary=cores=4,8", "-o", folder / "sweep.db")
    for target, name in (("trace", "trace.db"), ("results", "sweep.db")):
        for database in (folder / name, RELEASED / name, RELEASED / f"second-{name}"):
            add(target, shrunk(database, folder / "small.db"))
    for path in sorted(SOURCE.glob("configs/*.yaml")):
        add("config", without_comments(path))
        add("sweep", re.sub(r"extends: (.*)", r"hw: [\1, npu]", without_comments(path)))
        add("config", output_of("presets", path.stem))
    for case in json.loads((SOURCE / "tests/data/dram/cases.json").read_text()):
        for stream in case["pattern"]["streams"]:
            stream.update({key: min(stream[key], 3) for key in ("rows", "tiles_x", "tiles_y")})
        add("pattern", json.dumps(case["pattern"]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
