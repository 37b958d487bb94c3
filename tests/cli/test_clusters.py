"""Clusters that share their loads, and cores that interleave several tiles."""

import json
import math
import random

from slow_chip import SLOW, SlowChip
from support import matmul
from test_kernels import case, codes

TWO_TILES = matmul(8, 4, 8, "f32")
MESH = [*case("mesh")[:1], "--hw", case("mesh")[-1], "--set", "interconnect.multicast=8"]


class Clusters(SlowChip):
    CHIP = ["cores=2", "interconnect.multicast=2"]

    # A slice takes 16 cycles, a product 128 and a store 8. Each core loads its rows of a, and b
    # comes once for both:
    #   DRAM    a: 0-16   a: 16-32   b: 32-48                      c: 176-184   c: 184-192
    #   matrix                                 both cores: 48-176
    def test_a_multicast_load_by_hand(self):
        done = self.record(*self.job(TWO_TILES, self.CHIP, tile={"h": 4}, cluster={"h": 2}),
                           "--verify")
        self.assertEqual(self.spans("transfers", "core, kind, bytes, dram_bytes"), [
            (0, "load", 128, 128, 0, 16), (1, "load", 128, 128, 0, 32),
            (0, "load", 128, 128, 0, 48), (1, "multicast", 128, 0, 0, 48),
            (0, "store", 64, 64, 176, 184), (1, "store", 64, 64, 176, 192)])
        self.assertAlmostEqual(done["simulated_cycles"], 192, 3)
        self.assertEqual((done["subgraphs"][0]["loaded_bytes"], done["dram_read_bytes"]),
                         (384, 384))
        self.assertEqual((done["actions"]["dma_bytes"], done["actions"]["interconnect_bytes"]),
                         (4 * 128 + 2 * 64, 128))
        self.assertEqual(set(self.exported_bytes().values()), {(384, 128)})
        # With no cluster the second core has both of its slices at 64.
        alone = self.json("run", *self.job(TWO_TILES, self.CHIP, tile={"h": 4}))
        self.assertAlmostEqual(alone["simulated_cycles"], 64 + 128 + 8, 3)

    # With rows of 5 and 3, a core's link takes 80 and 48 cycles for a, and then 64 for b.
    def test_a_multicast_waits_for_its_last_receiver(self):
        self.record(*self.job(TWO_TILES, [*self.CHIP, "dma.bandwidth=2 B/cycle"],
                              tile={"h": 5}, cluster={"h": 2}))
        self.assertEqual(self.spans("transfers WHERE tensor = 1", "core"),
                         [(0, 80, 144), (1, 80, 144)])

    def test_a_mesh_reads_its_weights_once(self):
        schedule = self.write("s.json", {"version": 2, "pinned": ["a"], "subgraphs": [
            {"ops": ["mm"], "tile": {"w": 256, "h": 256, "k": 256}, "cluster": {"h": 8, "w": 8}}]})
        matrix = 2048 * 2048 * 2
        self.assertEqual(self.json("run", *case("mesh"))["dram_read_bytes"], 8 * matrix)
        for flags in ([], ["--fast"]):
            done = self.json("run", MESH[0], schedule, *MESH[1:], *flags)
            self.assertEqual(done["dram_read_bytes"], matrix)

    def test_the_plain_schedule_and_the_search_use_them_where_they_pay(self):
        without = self.json("run", *MESH[:3])
        plain = self.json("run", *MESH)
        self.assertLess(plain["simulated_cycles"], 0.6 * without["simulated_cycles"])
        self.tilesim("schedule", *MESH, "--iterations", 10, "-o", "best.json")
        [kernel] = json.loads((self.folder / "best.json").read_text())["subgraphs"]
        self.assertGreater(kernel["cluster"]["h"] * kernel["cluster"]["w"], 1)
        found = self.json("run", MESH[0], "best.json", *MESH[1:])
        self.assertLessEqual(found["simulated_cycles"], plain["simulated_cycles"] * 1.0001)

    def test_a_cluster_that_the_chip_cannot_run_is_an_error(self):
        for settings, more, phrase in (
                (["cores=2"], {}, "interconnect.multicast is 1"),
                (["interconnect.multicast=2"], {}, "takes 2 cores, and the chip has 1"),
                ([*self.CHIP, "interconnect.cluster_cores=1"], {}, "cluster_cores is 1"),
                (self.CHIP, {"order": [1, 0]}, "cannot be a list")):
            done = self.json("check", *self.job(TWO_TILES, settings, tile={"h": 4},
                                                cluster={"h": 2}, **more), status=1)
            self.assertEqual(codes(done), [("error", "bad-cluster")])
            self.assertIn(phrase, done["diagnostics"][0]["message"])
        self.assert_refused(["check", *self.job(TWO_TILES, self.CHIP, cluster=[2, 1])],
                            "{h: 2, w: 1}")


class FastRuns(SlowChip):
    def test_they_skip_most_steps_and_stay_near(self):
        chip = ["cores=8", "interconnect.multicast=4", "compute.resident_tiles=2"]
        for choices in ({"cluster": {"h": 2, "w": 4}}, {"cluster": {"w": 2}, "resident_tiles": 1}):
            words = self.job(matmul(512, 512, 128, "f32"), chip, tile={"w": 8, "h": 8, "k": 16},
                             **choices)
            exact, fast = self.json("run", *words), self.json("run", *words, "--fast")
            self.assertLess(fast["subgraphs"][0]["simulated_steps"], exact["steps"] / 2)
            self.assertEqual(fast["dram_read_bytes"], exact["dram_read_bytes"])
            for figure in (fast["simulated_cycles"], exact["estimated_cycles"]):
                self.assertAlmostEqual(figure / exact["simulated_cycles"], 1, delta=0.05)


class ResidentTiles(SlowChip):
    CHIP = ["compute.resident_tiles=2", "dram.latency=40 cycles"]
    KERNEL = {"tile": {"h": 4, "k": 4}, "buffers": 1}

    # A step's slices take 16 cycles and arrive 40 later, and its product takes 64. Each tile loads
    # while the other multiplies:
    #   arrivals  A0: 56   B0: 72   A1: 176   B1: 240
    #   matrix    A0: 56-120   B0: 120-184   A1: 184-248   B1: 248-312, and 8 + 40 for its store
    def test_two_resident_tiles_by_hand(self):
        done = self.record(*self.job(TWO_TILES, self.CHIP, **self.KERNEL), "--verify")
        self.assertEqual(self.spans("computes", "first_row"),
                         [(0, 56, 120), (4, 120, 184), (0, 184, 248), (4, 248, 312)])
        self.assertAlmostEqual(done["simulated_cycles"], 360, 3)
        self.assertEqual(done["subgraphs"][0]["working_set_bytes"], 2 * 3 * 64)
        # Alone, each step waits for its loads, and the third of those for a store.
        one = self.json("run", *self.job(TWO_TILES, self.CHIP, resident_tiles=1, **self.KERNEL))
        self.assertAlmostEqual(one["simulated_cycles"], 4 * (56 + 64) + 8 + 48, 3)

    def test_by_default_as_many_as_fit_with_all_their_buffers(self):
        each = 2 * 128 + 64
        for setting, tiles in ((f"scratchpad.capacity={2 * each} B", 2),
                               (f"scratchpad.capacity={2 * each - 1} B", 1),
                               ("compute.accumulator_capacity=128 B", 2),
                               ("compute.accumulator_capacity=127 B", 1)):
            done = self.json("check", *self.job(TWO_TILES, [*self.CHIP, setting],
                                                tile={"h": 4, "k": 4}))
            self.assertEqual(done["subgraphs"][0]["resident_tiles"], tiles, setting)

    def test_more_than_the_core_holds_is_an_error(self):
        for settings, code, phrase in (
                ([], "too-many-resident-tiles", "compute.resident_tiles is 1"),
                ([*self.CHIP, "scratchpad.capacity=383 B"], "out-of-memory",
                 "1 other resident tile (192 bytes)"),
                ([*self.CHIP, "compute.accumulator_capacity=127 B"], "out-of-memory",
                 "128 bytes of accumulators for 2 resident tiles")):
            done = self.json("check", *self.job(TWO_TILES, settings, resident_tiles=2,
                                                **self.KERNEL), status=1)
            self.assertEqual(codes(done), [("error", code)])
            self.assertIn(phrase, done["diagnostics"][0]["message"])

    def test_the_plain_schedule_uses_them_where_they_pay(self):
        words = ["run", self.write("w.yaml", matmul(1024, 1024, 1024)), "--hw", "h100-sm",
                 "--set", "dma.buffers=1"]
        two = self.json(*words, "--set", "compute.resident_tiles=4")
        self.assertGreater(two["subgraphs"][0]["resident_tiles"], 1)
        one = self.json(*words, "--set", "compute.resident_tiles=1")
        self.assertLess(two["simulated_cycles"], 0.9 * one["simulated_cycles"])


def op(kind, output, *inputs, **attributes):
    return {"type": kind, "inputs": inputs, "output": output, **attributes}


GRAPHS = [
    ({"x": [2, 21, 12], "r": [2, 21, 12], "g": [12], "u": [12, 18], "v": [18, 12], "b": [18]},
     [op("add", "s", "x", "r"), op("rms_norm", "n", "s", "g"), op("exp", "e", "b"),
      op("matmul", "h", "n", "u"), op("add", "a", "h", "e"), op("matmul", "o", "a", "v"),
      op("add", "y", "o", "s")]),
    ({"q": [1, 4, 19, 6], "k": [1, 2, 19, 6], "v": [1, 2, 19, 8]},
     [op("neg", "p", "q"), op("attention", "a", "p", "k", "v", causal=True),
      op("attention", "b", "p", "k", "v", window=5), op("add", "y", "a", "b")]),
    ({"x": [20, 9], "w": [20, 14]},
     [op("relu", "r", "x"), op("matmul", "s", "r", "r", transpose_b=True), op("softmax", "p", "s"),
      op("neg", "m", "w"), op("matmul", "y", "p", "m"), op("reduce_sum", "z", "y", axes=[1])]),
    ({"x": [2, 4, 7, 6], "f": [8, 4, 3, 3], "g": [8, 1, 3, 3]},
     [op("conv", "a", "x", "f", padding=1), op("relu", "b", "a"),
      op("conv", "c", "b", "g", padding=1, groups=8), op("add", "y", "c", "b")]),
]


def draw_job(dice):
    shapes, ops = dice.choice(GRAPHS)
    names = [one["output"] for one in ops]
    workload = {"tensors": {name: {"shape": shape} for name, shape in shapes.items()}, "ops": ops,
                "outputs": [name for name in names if dice.random() < 0.3]}
    cores = dice.choice([1, 4, 6, 9])
    chip = {**SLOW, "cores": cores,
            "dram": {**SLOW["dram"], "latency": f"{dice.choice([0, 30])} cycles"},
            "interconnect": {"multicast": 4, "bandwidth": "16 B/cycle"},
            "dma": {"bandwidth": dice.choice(["unlimited", "4 B/cycle"]),
                    "output_buffers": dice.choice([1, 4]),
                    "overlap": dice.choice(["pipelined"] * 4 + ["lockstep"])},
            "compute": {**SLOW["compute"], "macs_per_cycle": 8, "resident_tiles": 3,
                        "accumulators": dice.choice(["scratchpad", "registers"]),
                        "drain": "5 cycles", "write_out": "16 B/cycle"}}
    subgraphs = []
    while names:
        count = dice.randint(1, 4)
        h, w = dice.choice([(h, w) for h in (1, 2, 3) for w in (1, 2, 3) if h * w <= cores])
        subgraphs.append({
            "ops": names[:count], "cluster": {"h": h, "w": w},
            "tile": {axis: dice.choice([3, 4, 7, 64]) for axis in "whk"},
            "resident_tiles": dice.choice([None, 1, 2, 3]), "buffers": dice.randint(1, 3),
            "split": dice.choice([1, 1, 1, 2]), "prefetch": dice.random() < 0.3,
            "retain": [name for name in names[:count][-1:] if names[count:]
                       and name not in workload["outputs"] and dice.random() < 0.2],
            "order": dice.choice(["raster", "snake", "column", "balanced", {"grouped": 2}])})
        names = names[count:]
    pinned = [name for name in shapes if dice.random() < 0.15]
    return workload, {"version": 2, "pinned": pinned, "subgraphs": subgraphs}, chip


class RandomJobs(SlowChip):
    def check_job(self, seed):
        dice = random.Random(seed)
        workload, schedule, chip = draw_job(dice)
        words = [self.write("w.json", workload), self.write("s.json", schedule),
                 "--hw", self.write("hw.json", chip)]
        most = max(one["working_set_bytes"] for one in self.json("check", *words)["subgraphs"])
        words += ["--set", f"scratchpad.capacity={most * dice.choice([1, 1, 2])} B"]
        done = self.record(*words, "--verify")
        self.assertTrue(done["verified"])
        for ours, drams in (("loaded_bytes", "dram_read_bytes"),
                            ("stored_bytes", "dram_written_bytes")):
            self.assertEqual(sum(one[ours] for one in done["subgraphs"]), done[drams])
        # Statistics and partial sums are reported under their op's result.
        if all(one["split"] == 1 and one["tile"]["k"] == 64 for one in schedule["subgraphs"]):
            for name, stored in self.sql("SELECT name, sum(stored_bytes) FROM traffic JOIN tensors "
                                         "ON tensors.id = tensor GROUP BY name"):
                self.assertIn(stored, (0, 4 * math.prod(done["tensors"][name]["shape"])))
        if not any(one["prefetch"] for one in schedule["subgraphs"]):
            self.assertEqual(self.sql(
                "SELECT * FROM occupancy o WHERE end_cycle - start_cycle > 1e-3 AND bytes NOT IN "
                "(0, (SELECT total(bytes) FROM buffers b WHERE b.core = o.core AND "
                "o.start_cycle + 1e-4 BETWEEN b.start_cycle AND b.end_cycle)) LIMIT 1"), [])
        words[1] = self.write("written.json", self.text("schedule"))
        again = self.json("compare", *words)
        self.assertEqual(again["simulated_cycles"], done["simulated_cycles"])
        fast = self.json("run", *words, "--fast")
        self.assertAlmostEqual(fast["simulated_cycles"] / done["simulated_cycles"], 1, delta=0.05)
        gap = {one["cause"]: one["cycles"] for one in again["gap"]}
        self.assertAlmostEqual(sum(gap.values()),
                               again["simulated_cycles"] - again["analytic_cycles"], 2)
        self.assertLess(abs(gap.get("other", 0)), 0.03 * again["simulated_cycles"])

    def test_values_traffic_space_and_causes_agree(self):
        for seed in range(40):
            with self.subTest(seed=seed):
                self.check_job(seed)
