"""Kernels that real chips run, and the plain schedule that chooses them."""

import random

from support import SOURCE, CliTest, matmul

CASES = SOURCE / "tests" / "data" / "cases"


def case(name):
    """The words for a case: its workload, and its schedule and config if it has them."""
    schedule, config = CASES / f"{name}.schedule.yaml", CASES / f"{name}.hw.yaml"
    return ([CASES / f"{name}.yaml"] + [schedule] * schedule.exists()
            + ["--hw", config] * config.exists())


def codes(results):
    return [(fault["severity"], fault["code"]) for fault in results["diagnostics"]]


def attention(heads, tokens, **attributes):
    tensor = {"shape": [1, heads, tokens, 128], "dtype": "bf16"}
    return {"tensors": {name: tensor for name in "qkv"},
            "ops": [{"type": "attention", "inputs": list("qkv"), "output": "y", **attributes}]}


class Verdicts(CliTest):
    def test_a_partly_computed_tensor_cannot_be_retained(self):
        self.assertEqual(codes(self.json("check", *case("part-retained"), status=1)),
                         [("error", "retain-incomplete")])

    def test_a_huge_strip_is_an_error_in_both_versions(self):
        done = self.json("check", *case("huge-strip"), "--hw", "h100-sm", status=1)
        self.assertEqual(codes(done), [("error", "intermediates-overflow")])
        schedule = self.write("s.json", {"version": 2, "subgraphs": [
            {"ops": ["scores", "softmax", "mix"], "tile": {"h": 4096, "k": 2048}}]})
        done = self.json("check", CASES / "huge-strip.yaml", schedule, "--hw", "h100-sm",
                         "--set", "compute.accumulator_capacity=null", status=1)
        self.assertEqual(codes(done), [("error", "out-of-memory")])
        self.assertRegex(done["diagnostics"][0]["message"],
                         "The largest is intermediate tensor 's'.*would fit")

    def test_sums_have_to_fit_the_accumulators(self):
        words = ["check", self.write("w.yaml", matmul(64, 64, 64)),
                 self.write("s.json", {"version": 2, "subgraphs": [{"ops": ["mm"]}]}), "--set"]
        self.tilesim(*words, f"compute.accumulator_capacity={64 * 64 * 4} B")
        done = self.tilesim(*words, f"compute.accumulator_capacity={64 * 64 * 4 - 1} B", status=1)
        self.assertIn("needs 16,384 bytes of accumulators", done.stdout)

    def test_it_says_how_many_buffers_fit(self):
        # A step holds (256 + 128) x 128 x 2 bytes, 96 KiB, and the scratchpad has 228.
        done = self.json("check", *case("gate"), "--hw", "h100", "--set", "dma.buffers=8")
        self.assertEqual(done["subgraphs"][0]["buffers"], 2)

    def test_other_tools_choices_are_refused_with_our_names_for_them(self):
        self.assert_refused(
            ["check", CASES / "gate.yaml", CASES / "gate-foreign-keys.schedule.yaml"],
            "unknown key 'num_stages'", "`buffers`", "`splits`")

    def test_a_retained_tensor_is_spread_and_kept_until_its_last_reader(self):
        workload = self.write("w.json", {"tensors": {"x": {"shape": [1024, 1024]}}, "ops": [
            {"type": "relu", "inputs": ["x"], "output": "a"},
            {"type": "exp", "inputs": ["x"], "output": "b"},
            {"type": "neg", "inputs": ["a"], "output": "c"}]})
        tile = {"h": 8}
        schedule = self.write("s.json", {"version": 2, "subgraphs": [
            {"ops": ["a"], "tile": tile, "retain": ["a"]},
            {"ops": ["b"], "tile": tile}, {"ops": ["c"], "tile": tile}]})
        done = self.json("run", workload, schedule, "--hw", "h100", "--verify")
        self.assertTrue(done["verified"])
        self.assertEqual([one["loaded_bytes"] >> 20 for one in done["subgraphs"]], [2, 2, 0])
        self.tilesim("check", workload, schedule, "--hw", "h100-sm", status=1)


class Figures(CliTest):
    def test_a_relu_has_no_write_out(self):
        done = self.json("compare", *case("relu"), "--hw", "h100-sm", "--set",
                         "dma={buffers: 2, bandwidth: 100.8 B/cycle, "
                         "store_bandwidth: 21.74 B/cycle}")
        self.assertAlmostEqual(done["simulated_cycles"] / 131_098, 1, delta=0.01)
        idle = sum(cause["cycles"] for cause in done["idle"])
        self.assertAlmostEqual(idle + done["vector_busy_cycles"], done["simulated_cycles"], delta=1)

    def test_a_sliced_product_fills_no_more_than_the_unit(self):
        self.assertRegex(self.tilesim("run", *case("sliced-product")).stdout, r"fill \d\d(\.\d)?% ")

    def test_a_where_with_a_scalar_is_no_guard_of_the_softmax_before_it(self):
        ops = [{"type": "softmax", "inputs": ["s"], "output": "p"},
               {"type": "is_nan", "inputs": ["s"], "output": "c"},
               {"type": "where", "inputs": ["c", "p"], "scalar": 0, "output": "q"},
               {"type": "matmul", "inputs": ["q", "s"], "output": "y"}]
        workload = self.write("w.json", {"tensors": {"s": {"shape": [8, 8]}}, "ops": ops})
        schedule = self.write("s.json", {"version": 2, "subgraphs": [{"ops": list("pcqy")}]})
        self.assertTrue(self.json("run", workload, schedule, "--verify")["verified"])

    def test_a_tie_stays_a_tie(self):
        self.assertTrue(self.json("run", *case("tied-argmax"), "--verify")["verified"])

    def test_the_roofline_needs_no_more_than_the_dram_can_give(self):
        done = self.json("check", *case("llama-8b-decode-layer"), "--hw", "h100",
                         "--set", "dram.bandwidth=1000 B/cycle")
        weights = 2 * (2 * 4096 * 4096 + 2 * 1024 * 4096 + 3 * 14336 * 4096)
        self.assertGreater(done["analytic_cycles"], weights / 1000)


class PlainSchedule(CliTest):
    def cycles(self, *words):
        return self.json("run", *words)["simulated_cycles"]

    def microseconds_on_h100(self, name):
        done = self.json("run", *case(name), "--hw", "h100")
        return done["simulated_cycles"] / done["clock_hz"] * 1e6

    def test_a_little_more_work_takes_a_little_more_time(self):
        cycles = [self.cycles(*case(name), "--hw", "edge-npu") for name in ("gemv4096", "gemv4128")]
        self.assertLess(cycles[1] / cycles[0], 1.05)

    def test_more_cores_or_buffers_are_no_slower(self):
        for name, key, few, many in [("more-cores", "cores", 8, 16),
                                     ("more-buffers", "dma.buffers", 2, 4)]:
            cycles = [self.cycles(*case(name), "--set", f"{key}={n}") for n in (few, many)]
            self.assertLess(cycles[1] / cycles[0], 1.15, name)

    def test_more_hardware_is_never_much_slower(self):
        draw = random.Random(1)
        for _ in range(30):
            shape = [round(2 ** draw.uniform(3, 10)) for _ in range(3)]
            base = {"cores": draw.choice([1, 4]), "dma.buffers": draw.choice([1, 2]),
                    "scratchpad.capacity": draw.choice([64, 512]) * 1024,
                    "scratchpad.bandwidth": 64}
            more = draw.choice(list(base))
            words = [self.write("w.yaml", matmul(*shape)), "--hw",
                     draw.choice(["npu", "edge-npu", "h100"])]
            cycles = []
            for times in 1, 2:
                units = {"scratchpad.capacity": " B", "scratchpad.bandwidth": " B/cycle"}
                settings = [word for key, value in base.items() for word in (
                    "--set", f"{key}={value * (times if key == more else 1)}{units.get(key, '')}")]
                cycles.append(self.cycles(*words, *settings))
            self.assertLess(cycles[1] / cycles[0], 1.15, (shape, words, base, more))

    def test_a_softmax_takes_a_long_row_in_pieces(self):
        self.assertTrue(self.json("check", *case("logits"), "--hw", "h100")["valid"])

    def test_scores_never_reach_the_dram(self):
        done = self.json("check", *case("attention-128k"), "--hw", "h100")
        self.assertEqual([one["stored_bytes"] for one in done["subgraphs"]], [131072 * 128 * 2])

    def test_causal_attention_takes_little_more_than_half(self):
        cycles = [self.cycles(self.write("w.json", attention(8, 8192, causal=causal)),
                              "--hw", "h100")
                  for causal in (True, False)]
        self.assertTrue(0.5 < cycles[0] / cycles[1] < 0.62, cycles)

    def test_a_batch_shares_its_weights(self):
        as_rows = self.cycles(self.write("w.yaml", matmul(64, 1024, 1024)))
        self.assertLess(self.cycles(*case("batch-of-rows")) / as_rows, 1.05)
        self.assertEqual(self.json("run", *case("batched-conv"))["dram_read_bytes"],
                         16 * 512 * 7 * 7 + 512 * 512 * 3 * 3)

    def test_weights_are_unpacked_in_the_matmul_that_reads_them(self):
        self.assertLess(self.microseconds_on_h100("int4-groups"), 18)
        self.assertLess(self.microseconds_on_h100("two-experts"), 100)

    def test_the_search_fuses_through_a_concat(self):
        done = self.json("schedule", *case("fire"), "--iterations", "3000", "-o", "found.yaml")
        moved = sum(one["loaded_bytes"] + one["stored_bytes"] for one in done["subgraphs"])
        self.assertEqual(moved, 2 * 16 * 14 * 14 + 32 * 16 * (1 + 9) + 16 * 64)
        self.assertTrue(self.json("run", *case("fire")[:1], "found.yaml", *case("fire")[1:],
                                  "--verify")["verified"])
