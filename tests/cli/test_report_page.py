"""compare --report: what the page does in a browser."""

import json

from browser import InFirefox, PageTest
from support import ENCODER, EXAMPLES, matmul
from test_llm import TINY, dims
from test_placement import BOTH, RELU, SRAM

MLP = [EXAMPLES / "mlp.yaml", EXAMPLES / "mlp-fused.yaml"]
CHARTS = ["waterfall", "lanes", "bandwidth", "subgraphs", "roofline", "idle"]
LANES = ["subgraph", "load", "store", "dram", "matrix", "vector"]
MARKUP, FORMULA = "</script><b>", "=1+1"
# WebDriver's codes.
TAB, ENTER, ESCAPE, RIGHT, DOWN = "\ue004", "\ue007", "\ue00c", "\ue014", "\ue015"


class ReportInChromium(PageTest):
    def show(self, *words, status=0):
        results = self.json("compare", *words, "--report", "page.html", status=status)
        self.open("page.html")
        return results

    def pointer_at_lane(self, lane, cycle):
        scales = "Chart.getChart('lanes').scales"
        return self.pointer_at("lanes", self.evaluate(f"{scales}.x.getPixelForValue({cycle})"),
                               self.evaluate(f"{scales}.y.getPixelForValue({LANES.index(lane)})"))

    def spans(self):
        return json.loads(self.texts("#data")[0])["schedules"][0]["timeline"]["spans"]

    def pointer_at_longest_span(self, lane):
        spans = self.spans()[lane]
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
            self.assertIn(finding["message"].replace("`", ""), "".join(self.texts("main")))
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
        reads = self.tooltip(self.pointer_on("#graph .op"))
        self.assertIn(f"reads {MARKUP} [256 × 4096]\nreads {FORMULA} [4096 × 8]", reads)
        self.assertIn(MARKUP, self.tooltip(self.pointer_at_longest_span("dram")))
        self.assertEqual(self.texts("h1"), ["<i>w.json on npu"])
        self.assertEqual(self.texts("i, #tooltip b, #graph b, body > b"), [])

    def test_the_reader_switches_between_schedules_even_to_an_invalid_one(self):
        invalid = self.write("half.json", {"subgraphs": [["up"]], "granularities": [[64, 64, 64]]})
        results = self.show(MLP[0], EXAMPLES / "mlp-unfused.yaml", MLP[1], invalid, status=1)
        self.assertIn("mlp-fused.yaml", self.find("#schedules tr:nth-child(2).chosen").text)
        self.find("#schedules tr:nth-child(4) td").click()
        self.assertEqual(self.find("#results").text, "")
        self.assertIn(results["schedules"][2]["diagnostics"][0]["message"].replace("`", ""),
                      self.find("#diagnostics").text)
        self.focus("#schedules tr:nth-child(2)")
        self.press(DOWN, ENTER)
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

    def test_equal_layers_share_a_row_that_sorts_filters_and_narrows(self):
        results = self.show(ENCODER, "--set", "cores=2", "--dtype", "bf16")
        self.assertIn("on npu with --set cores=2 --dtype bf16", self.find("h1").text)
        self.assertEqual(self.column("layers", "Count"),
                         [str(len(row["subgraphs"])) for row in results["equal_layers"]])
        self.sort_by("layers", "#")
        self.find("#layers-filter").send_keys("layer.1.intermediate")
        self.assertEqual(self.column("layers", "Layer"), ["intermediate"])

        whole = self.texts("#figures b, #findings li")
        self.find("#layers tr:nth-child(2) td").click()
        layers = [one for one in results["layers"] if "intermediate" in one["name"]]
        narrowed = self.texts("#figures b, #findings li")
        self.assertIn(f"{sum(one['simulated_cycles'] for one in layers):,.0f}", narrowed)
        causes = [heading.split(" · ")[0] for heading in self.texts("#findings b")]
        self.assertEqual(len(causes), len(set(causes)))
        self.assertIn("Each of the 2 intermediate", self.texts("#findings li")[0])
        start, end = self.window()
        self.assertIn(round(end - start), [round(one["simulated_cycles"]) for one in layers])
        colours = self.evaluate("Chart.getChart('subgraphs').data.datasets[1].backgroundColor")
        self.assertEqual([at for at, colour in enumerate(colours) if colour != colours[0]],
                         sorted(number for one in layers for number in one["subgraphs"]))

        self.browser.refresh()
        self.assertEqual(self.texts("#figures b, #findings li"), narrowed)
        self.find("#zoom-reset").click()
        self.assertEqual(self.texts("#figures b, #findings li"), whole)
        self.go_back()
        self.assertEqual(self.chosen("scope"), "intermediate: 2 equal layers")
        self.assertEqual(self.texts("#figures b, #findings li"), narrowed)

    def test_a_language_model_has_its_answer(self):
        words = [self.write("config.json", TINY), *dims(4, 1, 100)]
        answer = self.show(*words, "--set", "dram.capacity=1 GiB")["llm"]
        step, time, rate, memory = self.texts("#answer dd")
        self.assertEqual(self.texts("#answer dt")[:2], ["Decode step", "Time per token"])
        self.assertIn("4 sequences of 1 new token after 100 cached", step)
        self.assertAlmostEqual(float(time.split()[0]) * 1e-6 / answer["seconds_per_token"], 1, 2)
        self.assertIn(f"{answer['tokens_per_second']:,.0f} in all", rate)
        self.assertIn("fit in 1.0 GiB", memory)
        self.assertEqual(self.texts("#answer-section.fault"), [])

        self.assertFalse(self.show(*words, "--set", "dram.capacity=64 KiB")["llm"]["fits"])
        self.assertRegex(self.find("#answer-section.fault").text, "(?s)only if .*DO NOT FIT")

    def test_what_a_fast_run_skipped_is_not_shown_as_idle(self):
        ops = [{"name": f"layers.{i}.fc", "type": "matmul", "inputs": [f"h{i}", f"w{i}"],
                "output": f"h{i + 1}"} for i in range(8)]
        tensors = {name: {"shape": [2048, 2048]} for name in ["h0", *(f"w{i}" for i in range(8))]}
        subgraphs = [{"ops": [op["name"]], "tile": {"w": 64, "h": 64, "k": 64}} for op in ops]
        run = self.show(self.write("w.json", {"tensors": tensors, "ops": ops}),
                        self.write("s.json", {"version": 2, "subgraphs": subgraphs}),
                        "--fast", "--set=cores=4")
        late = run["simulated_cycles"] * 0.95
        self.assertEqual(self.evaluate(f"describeLevels('occupancy', {late})"),
                         ["Skipped by --fast"])
        self.assertIn("on average", self.evaluate(f"describeLevels('bandwidth', {late})")[0])
        busy = run["matrix_busy_cycles"] / 4 / run["simulated_cycles"]
        self.assertAlmostEqual(self.evaluate("busySharesInView()[0]"), busy, delta=0.1)
        shown = json.loads(self.texts("#data")[0])["schedules"][0]
        typical = shown["equal_layers"][0]["typical"]
        self.assertLess(shown["timeline"]["skipped"][typical],
                        shown["subgraphs"][typical]["simulated_cycles"])

    def test_a_managed_memory_shows_what_lives_in_it(self):
        self.show(self.write("w.yaml", RELU), "--set", SRAM, self.write(
            "s.json", {"version": 2, "subgraphs": list(BOTH), "placement": {"c": "sram"}}))
        self.press(TAB)
        self.focus("#stays canvas")
        self.press(*[DOWN] * 20)
        self.assertIn("sram holds 1 tensor, 64 B", self.find("#tooltip").text)

    def test_the_keyboard_reaches_tooltips_and_back_undoes_a_zoom(self):
        total = self.show(*MLP)["simulated_cycles"]
        self.press("+")
        self.go_back()
        self.assertEqual([round(end / total, 3) for end in self.window()], [0, 1])
        self.focus("#waterfall")
        self.press(*[DOWN] * 12)
        self.assertIn(f"Simulated\n{total:,.0f} cycles", self.find("#tooltip").text)
        self.focus("#lanes")
        self.press(*[DOWN] * LANES.index("matrix"))
        self.assertIn("Matrix: ", self.find("#tooltip").text)
        self.focus("#graph .group")
        self.assertIn("matmul of ", self.find("#tooltip").text)

    def test_menus_say_what_is_shown_after_back_from_another_page(self):
        self.show(*MLP)
        self.choose("scope", "Subgraph 1")
        shown = self.chosen("scope"), self.texts("#figures b")
        self.open(self.write("other.html", "<!DOCTYPE html>"))
        self.browser.back()
        self.assertEqual((self.chosen("scope"), self.texts("#figures b")), shown)

    def test_a_roofline_point_opens_the_subgraph_that_its_tooltip_names(self):
        self.show(ENCODER)
        for index in range(0, 12, 3):
            named = self.tooltip(self.pointer_at_mark("roofline", 1, index)).splitlines()[0]
            self.pointer_at_mark("roofline", 1, index).click().perform()
            self.assertEqual(self.chosen("scope"), named)
            self.press(ESCAPE)

    def test_the_keyboard_moves_the_timeline_and_reaches_findings_and_boxes(self):
        total = self.show(*MLP)["simulated_cycles"]
        self.press("+", RIGHT)
        self.assertEqual([round(end / total, 3) for end in self.window()], [0.5, 1])
        self.focus("#graph .group")
        self.press(RIGHT, ENTER)
        self.assertIn("Subgraph 1", self.chosen("scope"))
        self.press(ESCAPE)
        self.focus("#findings .pick")
        self.press(ENTER)
        self.assertNotEqual(self.chosen("scope"), "the whole run")

    def test_idle_cores_show_past_the_limit_on_single_steps(self):
        # Three tiles for eight cores, in 3 x 8,192 steps of two loads each.
        self.show(self.write("w.yaml", matmul(48, 16, 8192)),
                  self.write("s.json", {"subgraphs": [["mm"]], "granularities": [[16, 16, 1]]}),
                  "--set", "cores=8")
        self.assertIsNone(self.spans())
        self.assert_drawn("cores")
        self.assertIn("Cores with no work here: 3–7.", self.find("#cores-note").text)
        row = self.evaluate("Chart.getChart('cores').scales.y.getPixelForValue(5)")
        self.pointer_at("cores", 400, row).click().perform()
        self.assertIn("Core 5 is chosen: it computes for 0%", self.find("#cores-note").text)

    def test_two_schedules_stand_side_by_side(self):
        unfused, fused = self.show(MLP[0], EXAMPLES / "mlp-unfused.yaml", MLP[1])["schedules"]
        self.assertIn("mlp-unfused.yaml", self.chosen("against"))
        for table in "layer-changes", "cause-changes":
            for side, schedule in ("A", unfused), ("B", fused):
                cells = [int(cell.replace(",", "")) for cell in self.column(table, side)]
                self.assertAlmostEqual(sum(cells), schedule["simulated_cycles"], delta=len(cells))
        self.assertIn("fused into up", "".join(self.texts("#layer-changes td")))
        self.assert_fits_every_screen("page.html")

    def test_a_network_fits_every_screen(self):
        self.tilesim("compare", ENCODER, "--hw", "h100", "--report", "page.html")
        self.assert_fits_every_screen("page.html")


class ReportInFirefox(InFirefox, ReportInChromium):
    pass
