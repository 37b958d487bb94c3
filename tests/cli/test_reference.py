"""The simulator on reference data. What stays outside the repository is skipped without it."""

import csv
import json

from support import REFERENCE, SOURCE, CliTest, matmul, needs_reference

CONTEST = REFERENCE / "contest"
# Its 2.6 million steps are run on `ideal` only, to save time.
LONGEST = "schedules/second/9.json"


class Reference(CliTest):
    def test_matrix_busy_cycles_are_scale_sims(self):
        with open(SOURCE / "tests" / "data" / "systolic.csv") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual(len(rows), 46)
        for row in rows:
            m, n, k = (int(row[axis]) for axis in "mnk")
            array = ", ".join(f"{key}: {row[key]}" for key in ("rows", "cols", "dataflow"))
            result = self.json(
                "run",
                self.write("w.yaml", matmul(m, n, k)),
                self.write("s.json", {"subgraphs": [["mm"]], "granularities": [[n, m, k]]}),
                "--set",
                f"compute={{{array}, overlap_folds: false}}",
            )
            self.assertEqual(result["matrix_busy_cycles"], int(row["cycles"]), row)

    def compare_solvers(self, hardware, leave_out=None):
        for case in json.loads((CONTEST / "expected.json").read_text()):
            if not case["valid"] or case["schedule"] == leave_out:
                continue
            files = CONTEST / case["problem"], CONTEST / case["schedule"]
            result = self.json("compare", *files, "--hw", hardware)
            for part in result, *result["subgraphs"]:
                gap = part["simulated_cycles"] - part["analytic_cycles"]
                self.assertAlmostEqual(sum(one["cycles"] for one in part["gap"]), gap, delta=1e-3)
            other = sum(one["cycles"] for one in result["gap"] if one["cause"] == "other")
            self.assertLess(abs(other), 1e-3 * result["simulated_cycles"], case["schedule"])
            yield case, result

    @needs_reference
    def test_ideal_arrives_at_the_analytic_figure(self):
        for case, result in self.compare_solvers("ideal"):
            self.assertAlmostEqual(result["simulated_cycles"] / case["analytic_cycles"], 1, 6)
            for cause in result["gap"]:
                self.assertLess(abs(cause["cycles"]), 1e-6 * case["analytic_cycles"])

    @needs_reference
    def test_contest_differs_and_its_causes_add_up(self):
        for case, result in self.compare_solvers("contest", LONGEST):
            self.assertGreater(abs(result["simulated_cycles"] - case["analytic_cycles"]), 1)

    @needs_reference
    def test_hbm2_moves_at_least_the_steps_bytes_and_its_causes_add_up(self):
        for case, result in self.compare_solvers("hbm2", LONGEST):
            loaded = sum(one["loaded_elements"] for one in case["subgraphs"])
            self.assertGreaterEqual(result["dram_read_bytes"], 2 * loaded)

    @needs_reference
    def test_the_plain_schedule_keeps_the_contests_rules(self):
        for number in range(1, 25):
            result = self.json("check", CONTEST / "problems" / f"{number}.json", "--strict")
            self.assertTrue(result["plain_schedule"])
