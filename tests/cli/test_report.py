"""compare --report: what the page holds, and what it does in a browser."""

import json
import re

from browser import PageTest
from support import EXAMPLES, CliTest, matmul

MLP = [EXAMPLES / "mlp.yaml", EXAMPLES / "mlp-fused.yaml"]
CHARTS = ["waterfall", "lanes", "bandwidth", "subgraphs", "roofline", "idle"]
LANES = ["subgraph", "load", "store", "dram", "matrix", "vector"]
MARKUP, FORMULA = "</script><b>", "=1+1"


def one_subgraph(w, h, k):
    return {"subgraphs": [["mm"]], "granularities": [[w, h, k]]}


def integral(schedule, name):
    """Of a series over the run."""
    series, width = schedule["timeline"]["series"][name], schedule["timeline"]["bin_cycles"]
    return series["unit"] * sum(
        level * min(width, schedule["simulated_cycles"] - index * width)
        for index, level in enumerate(series["levels"]))


class ReportData(CliTest):
    def report(self, *words):
        self.tilesim("compare", *words, "--report", "page.html")
        page = (self.folder / "page.html").read_text()
        return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["schedules"][0]

    def test_spans_are_the_steps_of_the_schedule(self):
        spans = self.report(
            self.write("w.yaml", matmul(256, 256, 128)),
            self.write("s.json", one_subgraph(128, 256, 128)))["timeline"]["spans"]
        self.assertEqual([span[5] for span in spans["matrix"]],
                         ["[0:256, 0:128]", "[0:256, 128:256]"])
        self.assertEqual(sum(span[6] for span in spans["load"]), 2 * 256 * 128 * 2)
        self.assertEqual([span[6] for span in spans["store"]], [256 * 128 * 2] * 2)

    def test_bins_keep_the_totals_however_far_they_coarsen(self):
        slow = ["--set", "dram.latency=200000 cycles"]
        for cores, options in [(1, []), (1, slow), (132, [])]:
            with self.subTest(cores=cores, options=options):
                schedule = self.report(MLP[0], "--set", f"cores={cores}", *options)
                for name, total in [("read", schedule["dram_read_bytes"]),
                                    ("written", schedule["dram_written_bytes"]),
                                    ("matrix", schedule["matrix_busy_cycles"] / cores)]:
                    self.assertAlmostEqual(integral(schedule, name) / total, 1, delta=0.002)
                peak = schedule["timeline"]["series"]["peak_occupancy"]
                self.assertAlmostEqual(
                    max(peak["levels"]) * peak["unit"], schedule["peak_scratchpad_bytes"], 3)

    def test_a_long_run_has_only_bins_and_a_small_page(self):
        schedule = self.report(self.write("w.yaml", matmul(512, 512, 512)),
                               self.write("s.json", one_subgraph(16, 16, 16)))
        self.assertEqual(schedule["steps"], 32**3)
        self.assertIsNone(schedule["timeline"]["spans"])
        self.assertLess((self.folder / "page.html").stat().st_size, 1_500_000)

    def test_the_report_changes_no_result(self):
        self.assertEqual(self.json("compare", *MLP, "--report", "page.html"),
                         self.json("compare", *MLP))
        self.assertIn("Released under the MIT License", (self.folder / "page.html").read_text())

    def test_it_replaces_no_input_and_a_refusal_leaves_an_earlier_page(self):
        workload = self.write("w.yaml", matmul(8, 8, 8))
        self.assert_refused(["compare", workload, "--report", workload], "is an input")
        self.assert_refused(["compare", workload, "--report", "no/page.html"], "cannot write")
        self.write("page.html", "earlier")
        self.assert_refused(["compare", workload, "no.json", "--report", "page.html"], "no.json")
        self.assertEqual((self.folder / "page.html").read_text(), "earlier")


class ReportInBrowser(PageTest):
    def show(self, *words, status=0):
        results = self.json("compare", *words, "--report", "page.html", status=status)
        self.open("page.html")
        return results

    def pointer_at_lane(self, lane, cycle):
        scales = "Chart.getChart('lanes').scales"
        return self.pointer_at("lanes", self.evaluate(f"{scales}.x.getPixelForValue({cycle})"),
                               self.evaluate(f"{scales}.y.getPixelForValue({LANES.index(lane)})"))

    def pointer_at_longest_span(self, lane):
        spans = self.evaluate(f"state.schedule.timeline.spans.{lane}")
        start, end = max(spans, key=lambda span: span[1] - span[0])[:2]
        return self.pointer_at_lane(lane, (start + end) / 2)

    def window(self, chart="bandwidth"):
        return self.evaluate(f"['min', 'max'].map((at) => Chart.getChart('{chart}').scales.x[at])")

    def test_it_draws_the_results_and_explains_on_hover(self):
        results = self.show(*MLP)
        self.assert_drawn(*CHARTS)
        self.assertIn(f"{results['simulated_cycles']:,.0f}", self.texts("#figures b"))
        self.assertEqual(len(self.texts("#graph .group")), 2)
        self.assertEqual(len(self.texts("#graph path")), 3)
        for finding in results["findings"]:
            self.assertIn(finding["message"], "".join(self.texts("#findings li")))
        bars = self.evaluate("Chart.getChart('waterfall').data.datasets[0].data")
        self.assertAlmostEqual(bars[-2][1], results["simulated_cycles"], delta=0.1)
        largest = max(results["gap"], key=lambda cause: cause["cycles"])
        self.assertIn(largest["description"], self.tooltip(self.pointer_at_mark("waterfall", 0, 1)))
        self.assertRegex(self.tooltip(self.pointer_at_longest_span("matrix")),
                         r"Matrix: up \[0:512, \d+:\d+\]")
        self.assertIn("MACs a byte", self.tooltip(self.pointer_at_mark("roofline", 1, 0)))

    def test_zoom_by_drag_button_and_subgraph(self):
        results = self.show(*MLP)
        total, first = results["simulated_cycles"], results["subgraphs"][0]["simulated_cycles"]
        self.pointer_at_lane("dram", total / 4).click_and_hold().perform()
        self.pointer_at_lane("dram", total / 2).release().perform()
        for chart in ["lanes", "bandwidth", "occupancy"]:
            for end, share in zip(self.window(chart), [1 / 4, 1 / 2]):
                self.assertAlmostEqual(end / total, share, delta=0.005)
        self.find("#zoom-reset").click()
        self.find("#zoom-in").click()
        self.assertAlmostEqual(self.window()[1] / total, 3 / 4)
        self.pointer_at_mark("subgraphs", 1, 1).click().perform()
        self.browser.execute_async_script("requestAnimationFrame(arguments[0])")
        self.assertAlmostEqual(self.window()[0], first, 3)
        self.assertIn(f"{total - first:,.0f}", self.texts("#figures b"))

    def test_names_stay_text(self):
        self.show(self.write("<i>w.json", {
            "tensors": {MARKUP: {"shape": [256, 4096]}, FORMULA: {"shape": [4096, 8]}},
            "ops": [{"name": "<!--<script>", "type": "matmul", "inputs": [MARKUP, FORMULA],
                     "output": "{data}"}]}))
        self.assert_drawn(*CHARTS)
        self.assertIn("<!--<script>", self.texts("#graph text"))
        reads = self.tooltip(self.pointer_on("#graph .pick"))
        self.assertIn(f"reads {MARKUP} [256 × 4096]\nreads {FORMULA} [4096 × 8]", reads)
        self.assertIn(MARKUP, self.tooltip(self.pointer_at_longest_span("dram")))
        self.assertEqual(self.texts("h1"), ["<i>w.json on npu"])
        self.assertEqual(self.texts("i, #tooltip b, #graph b, body > b"), [])

    def test_the_reader_switches_between_schedules_even_to_an_invalid_one(self):
        invalid = self.write("half.json", {"subgraphs": [["up"]], "granularities": [[64, 64, 64]]})
        results = self.show(MLP[0], EXAMPLES / "mlp-unfused.yaml", MLP[1], invalid, status=1)
        self.assertIn("mlp-fused.yaml", self.find("#schedules .chosen").text)
        self.find("#schedules tr:nth-child(4)").click()
        self.assertFalse(self.find("#results").is_displayed())
        self.assertIn(results["schedules"][2]["diagnostics"][0]["message"],
                      self.find("#diagnostics").text)
        self.find("#schedules tr:nth-child(2)").click()
        self.assertEqual(len(self.texts("#graph .group")), 4)
        self.assert_drawn(*CHARTS)

    def test_many_cores_and_many_subgraphs(self):
        ops = [{"name": f"op{i}", "type": "relu", "inputs": [f"t{i}"], "output": f"t{i + 1}"}
               for i in range(450)]
        self.show(
            self.write("w.json", {"tensors": {"t0": {"shape": [64, 64]}}, "ops": ops}),
            self.write("s.json", {"subgraphs": [[op["name"]] for op in ops],
                                  "granularities": [[64, 32, 1]] * len(ops)}),
            "--set", "cores=132")
        self.assert_drawn(*CHARTS)
        self.assertIn("% busy", self.tooltip(self.pointer_at_lane("dram", self.window()[1] / 2)))
        self.find("#scope option:last-child").click()
        self.assertIn("Subgraph 449", self.texts("#graph text"))
        self.find("#core option[value='1']").click()
        self.assertIn("Each box is one transfer", self.find("#resolution").text)
