"""`tilesim schedule`, as a user runs it."""

import csv
import json
import signal
import subprocess

from support import EXAMPLES, REFERENCE, TILESIM, CliTest, matmul, needs_reference

# One MatMul of 256 x 256 tiles 2 x 2, with the whole reduction in a step.
PROBLEM = {
    "widths": [128, 256, 256], "heights": [256, 128, 256], "inputs": [[0, 1]], "outputs": [[2]],
    "op_types": ["MatMul"], "base_costs": [10], "fast_memory_capacity": 50000,
    "slow_memory_bandwidth": 16, "native_granularity": [128, 128],
}

SMALL_NETWORK = """
tensors:
  x: {shape: [48, 40]}
  w: {shape: [40, 56]}
  v: {shape: [56, 40]}
ops:
  - {name: '1', type: layer_norm, inputs: [x], output: 'null'}
  - {name: 'up "a": #1', type: matmul, inputs: ['null', w], output: h}
  - {name: act, type: gelu, inputs: [h], output: a}
  - {name: down, type: matmul, inputs: [a, v], output: d}
  - {name: skip, type: add, inputs: [d, 'null'], output: y}
  - {name: flip, type: transpose, inputs: [y], output: t}
  - {name: '0', type: matmul, inputs: [y, t], output: z}
"""


class ScheduleTest(CliTest):
    def test_strict_writes_only_what_the_contest_reads(self) -> None:
        problem = self.write("problem.json", PROBLEM)
        found = self.json("schedule", problem, "-o", "out.json", "--strict")
        written = json.loads((self.folder / "out.json").read_text())
        self.assertEqual(list(written), ["subgraphs", "granularities", "tensors_to_retain",
                                         "traversal_orders", "subgraph_latencies"])
        # A snake loads 2 + 1 + 1 + 1 slices and stores 4 tiles, at 1,024 cycles each.
        self.assertIn(written["traversal_orders"][0], ([0, 1, 3, 2], [0, 2, 3, 1]))
        self.assertEqual(written["subgraph_latencies"], [9 * 1024])
        self.assertEqual(found["lower_bound_cycles"], 8 * 1024)
        self.assertEqual(found["objective"], "analytic")

    def test_schedules_with_awkward_names_move_the_right_values(self) -> None:
        workload = self.write("net.yaml", SMALL_NETWORK)
        for name, objective, cores in ("a.yaml", "analytic", 1), ("b.json", "simulated", 3):
            hardware = ["--hw", "edge-npu", "--set", "scratchpad.capacity=12 KiB",
                        "--set", f"cores={cores}"]
            found = self.json("schedule", workload, "-o", name, "--iterations", 300,
                              "--objective", objective, *hardware)
            run = self.json("run", workload, name, "--verify", *hardware)
            self.assertTrue(run["verified"])
            self.assertEqual(run["analytic_cycles"], found["analytic_cycles"])

    def test_simulation_beats_the_rooflines_pick_and_says_by_how_much(self) -> None:
        workload = EXAMPLES / "mlp.yaml"
        self.tilesim("schedule", workload, "-o", "a.json", "--iterations", 200,
                     "--objective", "analytic")
        found = self.json("schedule", workload, "-o", "s.json", "--iterations", 200)
        of_pick = self.json("run", workload, "a.json")["simulated_cycles"]
        of_chosen = self.json("run", workload, "s.json")["simulated_cycles"]
        self.assertLess(of_chosen, of_pick)
        self.assertEqual(found["simulated_cycles"], of_chosen)
        self.assertAlmostEqual(found["roofline_pick"]["loss"], of_pick / of_chosen - 1)

    def test_a_simulation_too_long_for_the_time_is_given_up(self) -> None:
        workload = self.write("large.yaml", matmul(16384, 16384, 16384))
        found = self.json("schedule", workload, "-o", "out.json", "--time", 0.5,
                          "--set", "scratchpad.capacity=8 KiB")
        self.assertTrue(found["valid"])
        self.assertIsNone(found["simulated_cycles"])

    def test_ctrl_c_writes_the_best_so_far(self) -> None:
        workload = self.write("large.yaml", matmul(16384, 16384, 16384))
        hardware = ["--set", "scratchpad.capacity=8 KiB"]
        with subprocess.Popen(
            [TILESIM, "schedule", workload, "-o", "out.json", "--time", "250", "--json", *hardware],
            cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        ) as search:
            assert search.stderr is not None
            self.assertIn("best", search.stderr.readline())
            search.send_signal(signal.SIGINT)
            self.assertEqual(json.loads(search.communicate()[0])["ended_by"], "interrupted")
        self.assertTrue(self.json("check", workload, "out.json", *hardware)["valid"])

    def test_an_earlier_file_stays_when_nothing_fits(self) -> None:
        problem = self.write("problem.json", {**PROBLEM, "fast_memory_capacity": 2})
        self.write("out.json", "earlier")
        done = self.tilesim("schedule", problem, "-o", "out.json", status=1)
        self.assertIn("op 0 (matmul) needs 3 elements", done.stderr)
        self.assertFalse(self.json("schedule", problem, "-o", "out.json", status=1)["valid"])
        self.assertEqual((self.folder / "out.json").read_text(), "earlier")

    def test_bad_usage(self) -> None:
        start = ["schedule", self.write("problem.json", PROBLEM)]
        self.assert_refused(start, "-o FILE")
        self.assert_refused([*start, "-o", "problem.json"], "overwritten")
        self.assert_refused([*start, "-o", "no/such/folder.json"], "cannot write")
        self.assert_refused([*start, "-o", "s.json", "--objective", "simulate"], "simulated")
        self.assert_refused([*start, "-o", "s.json", "--time", "-1"], "--time")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["problem.json"])

    @needs_reference
    def test_contest_score_on_a_small_budget(self) -> None:
        score = 0.0
        for row in csv.DictReader((REFERENCE / "contest/best-known.csv").read_text().splitlines()):
            found = self.json("schedule", REFERENCE / f"contest/problems/{row['problem']}.json",
                              "-o", "out.json", "--strict", "--iterations", 400)
            score += min(1, float(row["best_known_cycles"]) / found["analytic_cycles"])
        self.assertGreater(score, 23.3)

    @needs_reference
    def test_bert_beats_the_plain_schedule_by_both_models(self) -> None:
        bert = REFERENCE / "onnx/bert-base.onnx"
        found = self.json("schedule", bert, "-o", "out.yaml", "--iterations", 1000)
        plain = self.json("run", bert)
        for key in "analytic_cycles", "simulated_cycles":
            self.assertLess(found[key], plain[key])
