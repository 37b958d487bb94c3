"""What compare says of a network: what bounds it, and findings in the model's own names."""

from support import ENCODER, REFERENCE, CliTest, matmul, needs_reference
from test_causes import FLAT, MMA, PORTS

TWO_RELUS = """
tensors: {a: {shape: [512, 512], dtype: bf16}}
ops:
  - {name: first, type: relu, inputs: [a], output: b}
  - {name: second, type: relu, inputs: [b], output: c}
"""


class Findings(CliTest):
    def compare(self, workload, subgraphs, tile, *settings):
        schedule = {"subgraphs": subgraphs, "granularities": [tile] * len(subgraphs)}
        flags = [word for one in [FLAT, MMA, PORTS, *settings] for word in ("--set", one)]
        return self.json(
            "compare", self.write("w.yaml", workload), self.write("s.json", schedule), *flags)

    def test_a_decode_step_is_bound_by_dram_and_a_larger_cache_is_not_offered(self):
        cache = "cache={capacity: 1 MiB, bandwidth: 1024 B/cycle}"
        for settings in [], [cache]:
            result = self.compare(matmul(1, 4096, 1024), [["mm"]], [256, 1, 1024], *settings,
                                  "compute.macs_per_cycle=65536")
            self.assertAlmostEqual(result["bound"]["least_cycles"] / (4096 * 1024 * 2 / 256), 1, 2)
            self.assertEqual(result["findings"][0]["cause"], "dram-bound")
            self.assertRegex(result["findings"][0]["message"],
                             r"Bound by DRAM, at \d+% of its peak.*fewer bytes or a faster memory")
            self.assertNotIn("cache.capacity", str(result["findings"]))

    def test_the_bound_counts_weights_whose_result_is_read_in_halves(self):
        workload = matmul(1, 4096, 1024) + "".join(
            f"  - {{type: split, inputs: [c], output: half{part}, part: {part}}}\n"
            for part in (0, 1)) + "  - {name: gate, type: mul, inputs: [half0, half1], output: y}\n"
        result = self.json("compare", self.write("w.yaml", workload), "--set", FLAT)
        self.assertAlmostEqual(result["bound"]["least_cycles"] / (4096 * 1024 * 2 / 256), 1, 2)

    def test_a_large_product_is_bound_by_the_matrix_unit(self):
        bound = self.compare(matmul(1024, 1024, 1024), [["mm"]], [256, 256, 256])["bound"]
        self.assertEqual((bound["by"], bound["least_cycles"], bound["reached"]),
                         ("matrix", 1024**3 / 4096, True))

    def test_reloads_are_found_although_the_roofline_charges_for_them(self):
        case = matmul(512, 512, 512), [["mm"]]
        slow = "dram.bandwidth=16 B/cycle"
        small, whole = (self.compare(*case, [size, size, 64], slow) for size in (64, 512))
        finding = small["findings"][0]
        self.assertIn("The `mm` matmul loads 8.0 MiB for 1.0 MiB of operands", finding["message"])
        self.assertAlmostEqual(finding["cycles"], 7 * 2**20 / 16, delta=1)
        self.assertAlmostEqual(
            (small["simulated_cycles"] - whole["simulated_cycles"]) / finding["cycles"], 1, 1)

    def test_intermediates_are_found_and_fusing_saves_their_time(self):
        apart, fused = (self.compare(TWO_RELUS, subgraphs, [512, 8, 1], "vector.lanes=4096")
                        for subgraphs in ([["first"], ["second"]], [["first", "second"]]))
        finding = apart["findings"][0]
        self.assertEqual(finding["cause"], "intermediates")
        self.assertAlmostEqual(finding["cycles"], 2 * 512 * 512 * 2 / 256, delta=1)
        self.assertAlmostEqual(
            (apart["simulated_cycles"] - fused["simulated_cycles"]) / finding["cycles"], 1, 1)

    def test_the_last_of_a_chain_is_not_said_to_hand_its_result_on(self):
        ops = [{"name": f"layers.{i}.act", "type": "relu", "inputs": [f"h{i}"],
                "output": f"h{i + 1}"} for i in range(4)]
        workload = {"tensors": {"h0": {"shape": [512, 512], "dtype": "bf16"}}, "ops": ops}
        result = self.compare(workload, [[op["name"]] for op in ops], [512, 8, 1],
                              "vector.lanes=4096")
        self.assertRegex(result["findings"][0]["message"],
                         "^Each of 3 `act` relu ops hands .* is in the `layers.3.act` relu op")

    def test_what_a_collective_sends_cannot_be_fused_away(self):
        workload = TWO_RELUS.replace("second, type: relu", "second, type: all_reduce")
        result = self.compare(workload, [["first"], ["second"]], [512, 8, 1], "vector.lanes=4096",
                              "chips=2", "link.bandwidth=4096 B/cycle")
        self.assertNotIn("intermediates", [one["cause"] for one in result["findings"]])

    def test_a_busy_cache_is_not_named_alone_where_only_a_faster_matrix_unit_helps(self):
        # A step of 64 x 64 x 64 takes 64 cycles, and its 16 KiB take 66 to pass the cache.
        result = self.compare(matmul(256, 256, 8192), [["mm"]], [64, 64, 64], "dma.buffers=4",
                              "cache={capacity: 64 MiB, bandwidth: 248 B/cycle}")
        self.assertRegex(result["bound"]["message"], r"Bound by the cache, at \d+% of its peak, "
                         r"and by the matrix unit, at 9\d%.*faster matrix unit")

    def test_a_kernel_with_no_product_waits_for_its_stores_and_not_for_a_drain(self):
        workload = self.write("w.yaml", TWO_RELUS.replace("512, 512", "2048, 4096"))
        result = self.json("compare", workload, "--hw=l40s", "--set=cache.capacity=0")
        idle = {one["cause"]: one["cycles"] for one in result["idle"]}
        self.assertNotIn("matrix-drain", idle)
        self.assertIn("output-space", idle)

    def test_more_buffers_come_with_a_way_to_make_room_for_them(self):
        result = self.compare(matmul(64, 64, 16384), [["mm"]], [64, 64, 32],
                              "dram.latency=400 cycles", "scratchpad.capacity=32 KiB")
        self.assertIn("the scratchpad is nearly full", result["findings"][0]["message"])

    def test_equal_layers_are_one_row_and_the_text_fits_a_screen(self):
        text = self.tilesim("compare", ENCODER).stdout
        self.assertRegex(text, r"\n  output.dense +matmul +2 ")
        self.assertRegex(text, r"Each of the \d+ `")
        self.assertNotIn("Subgraph", text)
        self.assertLessEqual(len(text.splitlines()), 45)
        self.assertIn("idles for", self.tilesim("compare", ENCODER, "--full").stdout)

    @needs_reference
    def test_a_model_with_no_module_paths_is_named_after_its_weights(self):
        text = self.tilesim("compare", REFERENCE / "onnx" / "bert-base.onnx").stdout
        self.assertRegex(text, r"\n  intermediate.dense +matmul +12 ")
