"""Managed memories, and the tensors that a schedule places in them."""

import json

from slow_chip import SlowChip
from support import REFERENCE, SOURCE, matmul, needs_reference
from test_kernels import codes

SRAM = "memories.sram={capacity: 1 KiB, bandwidth: 32 B/cycle, latency: 5 cycles}"
FLASH = "memories.flash={capacity: 1 KiB, bandwidth: 1 B/cycle, holds: weights}"
RELU = matmul(4, 4, 8, "f32") + "  - {name: act, type: relu, inputs: [c], output: y}\n"
TWO_PRODUCTS = matmul(4, 4, 8, "f32").replace(
    "ops:", "  w: {shape: [4, 4], dtype: f32, weight: true}\nops:"
) + "  - {name: act, type: matmul, inputs: [c, w], output: y}\n"
BOTH = {"ops": ["mm"]}, {"ops": ["act"]}
PHONE = {
    "clock": "1250 MHz", "cores": 4, "scratchpad": {"capacity": "512 KiB"},
    "compute": {"model": "systolic", "rows": 32, "cols": 32, "overlap_folds": True},
    "vector": {"lanes": 128}, "dram": {"bandwidth": "68.3 GB/s", "latency": "120 ns"},
    "memories": {"sram": {"capacity": "3 MiB", "bandwidth": "256 B/cycle", "latency": "20 cycles"}},
}


def use_of(run, name):
    memory, = (one for one in run["memories"] if one["name"] == name)
    return memory["read_bytes"], memory["written_bytes"], memory["peak_bytes"]


class ByHand(SlowChip):
    # A slice of a or b takes 16 cycles and the product 128. c takes 2 in the SRAM, and 5 more:
    #   DRAM    a: 0-16  b: 16-32                                    y: 182-190
    #   SRAM                          c: 160-162   c: 167-169
    #   units            mm: 32-160                      relu: 174-182
    def test_a_result_in_a_shared_memory(self):
        job = self.files(RELU, [SRAM], *BOTH, placement={"c": "sram"})
        done = self.record(*job, "--verify")
        self.assertEqual(self.spans("transfers", "kind, memory, dram_bytes"), [
            ("load", "dram", 128, 0, 16), ("load", "dram", 128, 0, 32),
            ("store", "sram", 0, 160, 167), ("load", "sram", 0, 167, 174),
            ("store", "dram", 64, 182, 190)])
        self.assertTrue(done["verified"])
        self.assertEqual(use_of(done, "sram"), (64, 64, 64))
        self.assertEqual(use_of(done, "dram"), (256, 64, 320))
        self.assertEqual(self.sql("SELECT memory, bytes, round(start_cycle), round(end_cycle) "
                                  "FROM stays"), [("sram", 64, 0, 190)])
        explained = self.json("compare", *job)
        self.assertAlmostEqual(explained["estimated_cycles"], 190, 3)
        gap = {part["cause"]: part["cycles"] for part in explained["gap"]}
        self.assertAlmostEqual(gap["memory-latency"], 10, 3)

    # From the flash, w takes 64 cycles: 167-231. Fetched during the first product, it takes 2.
    def test_weights_start_in_flash_and_may_be_fetched_ahead(self):
        job = self.files(TWO_PRODUCTS, [SRAM, FLASH], *BOTH, placement={"c": "sram"})
        direct = self.json("run", *job, "--verify")
        self.assertAlmostEqual(direct["simulated_cycles"], 231 + 64 + 8, 3)
        self.assertEqual((use_of(direct, "flash"), direct["verified"]), ((64, 0, 64), True))
        for place in "sram", {"memory": "sram", "fetch_from": "mm"}:
            job = self.files(TWO_PRODUCTS, [SRAM, FLASH], *BOTH,
                             placement={"c": "sram", "w": place})
            ahead = self.record(*job, "--verify")
            self.assertEqual(self.spans("transfers WHERE kind = 'copy'", "memory"),
                             [("sram", 0, 69)])
            self.assertAlmostEqual(ahead["simulated_cycles"], 176 + 64 + 8, 3)
            self.assertEqual((use_of(ahead, "sram"), ahead["verified"]), ((128, 128, 128), True))

    # The first product takes 32 + 8 + 8 cycles, 40 of them in the DRAM. The flash takes 640.
    def test_a_fetch_bounds_only_the_layer_that_waits_for_it(self):
        job = self.files(TWO_PRODUCTS, [SRAM, FLASH.replace("1 B/", "0.1 B/"),
                                        "compute.macs_per_cycle=16"], *BOTH,
                         placement={"w": {"memory": "sram", "fetch_from": "mm"}})
        result = self.json("compare", *job)
        self.assertEqual([one["bound_by"] for one in result["subgraphs"]], ["dram", "flash"])
        self.assertEqual(result["bound"]["by"], "flash")

    # Its pieces shrink where one meets a refresh, and must grow again.
    def test_a_long_fetch_keeps_a_banked_dram_busy(self):
        workload = TWO_PRODUCTS.replace("[4, 4], dtype: f32, w", "[4, 131072], dtype: f32, w")
        job = self.files(workload, [], BOTH[0], {"ops": ["act"], "tile": {"w": 1024}},
                         placement={"w": "sram"})[:2]
        self.json("run", *job, "--trace=t.db", "--hw", SOURCE / "examples/edge/phone.yaml")
        (end,), = self.sql("SELECT max(end_cycle) FROM transfers WHERE kind = 'copy'")
        # 2 MiB at 54.6 B/cycle, less a tenth for refresh and rows.
        self.assertLess(end, 2**21 / 54.6 * 1.25)

    def test_an_intermediate_costs_nothing_behind_a_slow_flash(self):
        job = self.files(TWO_PRODUCTS, [FLASH.replace("1 B/", "0.01 B/")], BOTH[0],
                         {"ops": ["act"], "tile": {"w": 2, "h": 1}})
        causes = [one["cause"] for one in self.json("compare", *job)["findings"]]
        self.assertEqual(("reloads" in causes, "intermediates" in causes), (True, False))

    def test_a_capacity_of_0_leaves_a_memory_out(self):
        bare = self.json("run", *self.files(TWO_PRODUCTS, [], *BOTH))
        for key, settings in (("memories.sram", [SRAM]), ("memories.flash", [FLASH]),
                              ("cache", ["cache={capacity: 1 KiB, bandwidth: 1 B/cycle}"]),
                              ("weight_buffer", ["weight_buffer.bandwidth=1 B/cycle"])):
            job = self.files(TWO_PRODUCTS, settings, *BOTH)
            for zero in "0", "0 MiB":
                run = self.json("run", *job, f"--set={key}.capacity={zero}")
                for figure in "simulated_cycles", "memories":
                    self.assertEqual(run[figure], bare[figure], key)
        workload, _, *hardware = self.files(TWO_PRODUCTS, [SRAM], *BOTH)
        points = self.json("sweep", workload, *hardware, "--jobs=1", "-o", "s.db",
                           "--vary=memories.sram.capacity=0,1 KiB")["points"]
        self.assertEqual([point["status"] for point in points], ["ok", "ok"])

    # The copy is done at 167 + 69, and c and w then take 2 + 2 + 5.
    def test_a_reader_waits_for_a_late_fetch(self):
        late = {"c": "sram", "w": {"memory": "sram", "fetch_from": "act"}}
        job = self.files(TWO_PRODUCTS, [SRAM, FLASH], *BOTH, placement=late)
        gap = {part["cause"]: part["cycles"] for part in self.json("compare", *job)["gap"]}
        self.assertAlmostEqual(gap["fetch-ahead"], 64, delta=5)
        done = self.json("run", *job, "--verify")
        self.assertAlmostEqual(done["simulated_cycles"], 236 + 9 + 64 + 8, 3)
        self.assertAlmostEqual(done["estimated_cycles"], done["simulated_cycles"], delta=6)
        self.assertTrue(done["verified"])

    # Two banks take 1 cycle for c, and half of it crosses the interconnect in 8.
    def test_banks_are_interleaved(self):
        chip = [SRAM, "cores=4", "memories.sram.shared_by=2", "memories.sram.capacity=32 B",
                "interconnect.bandwidth=4 B/cycle"]
        done = self.json("run", *self.files(RELU, chip, *BOTH, placement={"c": "sram"}))
        self.assertAlmostEqual(done["simulated_cycles"], 190 + 2 * 6, 3)

    # Two parts of 64 bytes take one page of the workspace. Each is written once and read once.
    def test_a_split_hands_on_through_its_workspace(self):
        job = self.job(matmul(4, 4, 8, "f32"), [SRAM, "memories.sram.capacity=4 KiB"],
                       tile={"k": 4}, split=2, workspace="sram")
        done = self.json("run", *job, "--verify")
        self.assertEqual((use_of(done, "sram"), done["verified"]), ((128, 128, 4096), True))
        self.assertEqual(done["dram_written_bytes"], 64)

    def test_energy_and_area_follow_the_prices(self):
        prices = ["technology=7 nm", "memories.sram.read_energy=2 pJ/B",
                  "memories.sram.write_energy=3 pJ/B", "memories.sram.area=1024 mm2/MiB"]
        done = self.json("run", *self.files(RELU, [SRAM, *prices], *BOTH, placement={"c": "sram"}))
        joules, = (one["joules"] for one in done["energy"] if one["part"] == "memories")
        area, = (one["mm2"] for one in done["area"] if one["part"] == "memories")
        self.assertAlmostEqual(joules * 1e12, 64 * 5)
        self.assertAlmostEqual(area, 1)
        with_flash = self.json("run", *self.files(RELU, [FLASH, "technology=7 nm"], *BOTH))
        self.assertIn("memories.flash.read_energy", with_flash["missing_prices"])


class Faults(SlowChip):
    def verdict(self, settings, **placement):
        job = self.files(TWO_PRODUCTS, [SRAM, FLASH, *settings], *BOTH, placement=placement)
        done = self.json("check", *job, status=1)
        return codes(done)[0][1], done["diagnostics"][0]["message"]

    def test_what_may_not_lie_there(self):
        for placement, phrase in [({"c": "sran"}, "'sram'"), ({"c": "flash"}, "only weights"),
                                  ({"y": "sram"}, "graph output"), ({"c": "scratchpad"}, "retain")]:
            code, message = self.verdict([], **placement)
            self.assertEqual(code, "bad-placement")
            self.assertIn(phrase, message)

    def test_what_does_not_fit(self):
        code, message = self.verdict(["memories.sram.capacity=127 B"], c="sram", w="sram")
        self.assertEqual(code, "out-of-memory")
        self.assertIn("needs 128 bytes of the memory 'sram', which holds 127", message)
        self.assertIn("memories.flash.capacity", self.verdict(["memories.flash.capacity=63 B"])[1])

    def test_choices_that_contradict_each_other(self):
        late = {"memory": "sram", "fetch_from": BOTH[1]["ops"][0]}
        self.assertIn("name an earlier op", self.verdict([], a=late)[1])
        job = self.files(RELU, [SRAM], *BOTH, pinned=["b"], placement={"b": "sram"})
        self.assert_refused(["check", *job], "`pinned` too")

    def test_bad_configs(self):
        for setting, phrase in [("memories.sram={bandwidth: 1 GB/s}", "memories.sram.capacity"),
                                ("memories.dram.capacity=1 MiB", "another name"),
                                ("memories.capacity=1 MiB", "a name and its keys"),
                                ("memories.sram.capcity=1 MiB", "'capacity'")]:
            self.assert_refused(["check", *self.files(RELU, [setting], *BOTH)], phrase)

    def test_a_memory_that_is_inherited_can_be_removed(self):
        done = self.json("run", *self.files(RELU, [SRAM, FLASH, "memories.sram=null"], *BOTH))
        self.assertEqual([one["name"] for one in done["memories"] if one["managed"]], ["flash"])


class Plans(SlowChip):
    def chain(self, *widths):
        """Products of 64 rows, in int8."""
        return self.write("chain.json", {
            "tensors": {"h0": {"shape": [64, widths[0]], "dtype": "int8"}} | {
                f"w{i}": {"shape": list(pair), "dtype": "int8", "weight": True}
                for i, pair in enumerate(zip(widths, widths[1:]))},
            "ops": [{"type": "matmul", "inputs": [f"h{i}", f"w{i}"], "output": f"h{i + 1}"}
                    for i in range(len(widths) - 1)]})

    def test_a_slow_memory_is_left_empty(self):
        words = ["run", self.chain(64, 64, 64), "--set", "memories.sram.capacity=1 MiB", "--set"]
        near, far = (self.json(*words, f"memories.sram.latency={cycles} cycles")
                     for cycles in (1, 9000))
        self.assertGreaterEqual(use_of(near, "sram")[1], 64 * 64)
        self.assertEqual(use_of(far, "sram")[1], 0)

    def test_weights_overflow_into_a_second_flash(self):
        flashes = [f"--set=memories.{name}={{capacity: 8 KiB, holds: weights}}" for name in "fg"]
        done = self.json("run", self.chain(64, 64, 64, 64), *flashes)
        self.assertEqual([use_of(done, name)[2] for name in "fg"], [8192, 4096])

    def test_a_tensor_that_nothing_reads_has_its_own_storage(self):
        workload = {"tensors": {"x": {"shape": [8]}, "unused": {"shape": [8]}},
                    "ops": [{"name": "mm", "type": "relu", "inputs": ["x"], "output": "y"}]}
        job = self.files(workload, [SRAM], {"ops": ["mm"]}, placement={"unused": "sram"})
        self.assertEqual(use_of(self.json("run", *job), "sram"), (0, 0, 0))

    # h1, h2 and h3 have 192, 256 and 192 KiB. The largest alone would save less than the other two.
    def test_the_cheapest_result_is_spilt(self):
        done = self.json("run", self.chain(32, 3072, 4096, 3072, 32), "--hw",
                         self.write("hw.json", PHONE), "--set", "memories.sram.capacity=256 KiB")
        self.assertEqual(done["dram_written_bytes"], 64 * (4096 + 32))

    def test_a_written_schedule_runs_as_it_was_found(self):
        chip = ["--hw", self.write("hw.json", PHONE), "--set", FLASH, "--set",
                "memories.flash={capacity: 8 MiB, bandwidth: 8 B/cycle}", "--set", "cores=1",
                "--set", "vector.lanes=1"]
        graph = json.loads((self.folder / self.chain(512, 512, 512)).read_text())
        graph["ops"].insert(1, {"type": "softmax", "inputs": ["h1"], "output": "p"})
        graph["ops"][2]["inputs"][0] = "p"
        workload = self.write("w.json", graph)
        for name in "s.yaml", "s.json":
            found = self.json("schedule", workload, *chip, "--iterations", 0, "-o", name)
            self.assertIn("fetch_from", (self.folder / name).read_text())
            done = self.json("run", workload, name, *chip, "--verify")
            self.assertAlmostEqual(done["simulated_cycles"], found["simulated_cycles"], 3)
            self.assertTrue(done["verified"])

    def test_a_sweep_varies_a_memory(self):
        done = self.json("sweep", self.chain(32, 1024, 32), "--hw", self.write("hw.json", PHONE),
                         "--schedule", "plain", "--vary", "memories.sram.capacity=32 KiB,64 KiB")
        self.assertEqual([(row["managed_memory_bytes"], row["dram_written_bytes"])
                          for row in done["points"]], [(32768, 64 * 1056), (65536, 64 * 32)])

    @needs_reference
    def test_networks_keep_their_activations_on_chip(self):
        for network in "mobilenet-v2", "resnet18":
            done = self.json("run", REFERENCE / "onnx" / f"{network}.onnx", "--dtype", "int8",
                             "--hw", self.write("hw.json", PHONE))
            self.assertEqual(done["dram_written_bytes"], 1000)
