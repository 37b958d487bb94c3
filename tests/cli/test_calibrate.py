"""tilesim calibrate, on measurements whose true figures are known."""

import itertools
import json
import random
from xml.etree import ElementTree

from support import SOURCE, CliTest, matmul

START = """
dram: {model: flat, bandwidth: 64 B/cycle, latency: 100 cycles}
scratchpad: {capacity: 1 MiB}
compute: {model: mma, tiles: [[1, 1, 1]], macs_per_cycle: 1024}
"""
HEADINGS = "m,n,k,tile_m,tile_n,tile_k,cycles"
LATENCY = ["--fit", "dram.latency=0..1000 cycles"]


def one_step_cycles(size, latency=300):
    """Two loads, the products and a store, one after another."""
    return 3 * size * size * 2 // 64 + size**3 // 1024 + 2 * latency


def sheet(delimiter=",", number=str, headings=HEADINGS):
    rows = [delimiter.join([str(size)] * 6 + [number(one_step_cycles(size))])
            for size in (32, 64, 96, 128)]
    return "\n".join([headings.replace(",", delimiter), *rows, ""])


class Calibrate(CliTest):
    def words(self, text, *more):
        return ["calibrate", self.write("m.csv", text), "--hw", self.write("hw.yaml", START),
                "-o", "fitted.yaml", *more]

    def test_it_recovers_known_figures_through_noise(self):
        truth = {"dram.latency": 250, "dma.descriptor_cost": 60, "dram.bandwidth": 40,
                 "compute.macs_per_cycle": 700}
        true_config = self.write("true.yaml", """
extends: hw.yaml
dram: {latency: 250 cycles, bandwidth: 40 B/cycle}
dma: {descriptor_cost: 60 cycles}
compute: {macs_per_cycle: 700}""")
        self.write("hw.yaml", START)
        noise, lines = random.Random(1), ["workload,schedule,buffers,cycles"]
        for size, (tile, step), buffers in itertools.product(
                (128, 192, 256), ((16, 16), (16, 128), (32, 32), (64, 16), (128, 64)), (1, 2, 6)):
            schedule = {"subgraphs": [[0]], "granularities": [[tile, tile, step]]}
            files = [self.write(f"{size}.yaml", matmul(128, 128, size)),
                     self.write(f"{tile}-{step}.json", schedule)]
            run = self.json("run", *files, "--hw", true_config, f"--set=dma.buffers={buffers}")
            cycles = run["simulated_cycles"] * noise.gauss(1, 0.02)
            lines.append(f"{files[0]},{files[1]},{buffers},{cycles}")
        fit = self.json(*self.words(
            "\n".join(lines), *LATENCY, "--fit=dma.descriptor_cost=0..300 cycles",
            "--fit=dram.bandwidth=8..512 B/cycle", "--fit=compute.macs_per_cycle=100..4000"))
        for key, value in truth.items():
            self.assertAlmostEqual(fit["keys"][key]["value"] / value, 1, delta=0.06, msg=key)
        self.assertEqual(fit["undetermined"], [])
        self.assertEqual(fit["held_out"]["workloads"], ["192.yaml"])
        self.assertLess(fit["held_out"]["mean_error"], 0.025)

    def test_the_config_that_it_writes_gives_the_measured_time(self):
        self.assertIn("held out", self.tilesim(*self.words(sheet(), *LATENCY)).stdout)
        schedule = self.write("s.json", {"subgraphs": [[0]], "granularities": [[64, 64, 64]]})
        run = self.json("run", self.write("w.yaml", matmul(64, 64, 64)), schedule,
                        "--hw", "fitted.yaml")
        self.assertAlmostEqual(run["simulated_cycles"], one_step_cycles(64), delta=1)
        plot = ElementTree.parse(self.folder / "fitted.fit.svg")
        self.assertEqual(len(plot.findall(".//{*}circle")), 2 * 4)

    def test_held_out_rows_do_not_move_the_fit(self):
        fit = self.json(*self.words(sheet() + "48,48,48,48,48,48,99999\n" * 9, *LATENCY,
                                    "--hold-out=48x48x48"))
        self.assertAlmostEqual(fit["keys"]["dram.latency"]["value"], 300, delta=1)
        self.assertGreater(fit["held_out"]["mean_error"], 0.9)

    def test_it_names_keys_that_the_rows_cannot_determine(self):
        fit = self.json(*self.words(
            sheet(), *LATENCY, "--fit=dma.latency=0..500 cycles", "--fit=vector.lanes=16..512",
            "--fit=compute.macs_per_cycle=100..4000", "--hold-out=none"))
        self.assertEqual(fit["undetermined"], ["dram.latency", "dma.latency", "vector.lanes"])
        self.assertIn("trades off against dram.latency", fit["keys"]["dma.latency"]["remark"])
        self.assertIn("no fitted row depends on it", fit["keys"]["vector.lanes"]["remark"])
        self.assertEqual(fit["keys"]["vector.lanes"]["value"], 128)

    def test_it_finds_a_rate_that_limits_nothing_at_the_start(self):
        fit = self.json(*self.words(sheet(), "--set=dram={bandwidth: 600 B/cycle, latency: 300 ns}",
                                    "--fit=dma.bandwidth=16..100000 B/cycle"))
        self.assertAlmostEqual(fit["keys"]["dma.bandwidth"]["value"], 64, delta=1)

    def test_rows_without_tiles_give_back_the_figures_that_timed_them(self):
        self.write("hw.yaml", START)
        truth = ["--hw", "hw.yaml", "--set", "dram.bandwidth=40 B/cycle",
                 "--set", "compute.macs_per_cycle=700"]
        lines = ["Op Name,M,N,K,GPU time (us),calls"]
        for m, n in itertools.product((1, 8, 200), (64, 200, 320)):
            workload = matmul(m, n, 256).replace("bf16}\nops", "bf16, layout: column_major}\nops")
            cycles = self.json("run", self.write("w.yaml", workload), *truth)["simulated_cycles"]
            lines.append(f"aten::linear,{m},{n},256,{cycles / 1000},7")
        fit = self.json(*self.words("\n".join(lines), "--fit=dram.bandwidth=8..512 B/cycle",
                                    "--fit=compute.macs_per_cycle=100..4000"))
        self.assertAlmostEqual(fit["keys"]["dram.bandwidth"]["value"], 40, delta=1)
        self.assertAlmostEqual(fit["keys"]["compute.macs_per_cycle"]["value"], 700, delta=20)
        self.assertEqual(fit["held_out"]["workloads"], ["1x200x256", "8x200x256", "200x200x256"])
        self.assertEqual(fit["notes"], ["columns that are not used: calls"])

    def predict(self, *words):
        return self.json("calibrate", *words, "--hw", self.write("hw.yaml", START), "--fit", "none")

    def test_vector_kernels_move_their_operands_and_each_op_has_rows_held_out(self):
        ops = {"relu": 2, "add": 3, "silu_mul": 3}  # tensors moved
        sizes = (64, 128, 256)
        self.write("v.csv", "op,rows,columns,cycles\n" + "".join(
            f"{op},{rows},64,1000\n" for rows in sizes for op in ops))
        self.write("shapes.csv", "op,shape,cycles\nrelu,512 x 64,1000\n")
        for dtype, size in (("bf16", 2), ("f32", 4)):
            fit = self.predict("v.csv", "shapes.csv", "--dtype", dtype)
            self.assertEqual([row["analytic_cycles"] for row in fit["rows"]],
                             [moved * rows * size for rows in sizes for moved in ops.values()]
                             + [2 * 512 * size])
        self.assertEqual(fit["held_out"]["workloads"], [f"{op}:128x64" for op in ops])
        narrowed = self.predict("v.csv", "shapes.csv", "--where=rows=100..", "--where=op=relu")
        self.assertEqual([row["workload"] for row in narrowed["rows"]],
                         ["relu:128x64", "relu:256x64", "relu:512x64"])
        self.assertEqual(narrowed["held_out"]["workloads"], ["relu:128x64"])

    def test_the_tuned_roofline_finds_a_launch_cost_and_two_rates(self):
        def cycles(m, n, k):
            return 2000 + max(m * n * k / 500, 2 * (m * k + k * n + m * n) / 30)

        self.write("m.csv", "m,n,k,cycles\n" + "".join(
            f"{m},{n},128,{cycles(m, n, 128)}\n"
            for m in (1, 4, 16, 256) for n in (16, 64, 256, 512)))
        held_out = self.predict("m.csv")["families"]["matmul"]["held_out"]
        self.assertLess(held_out["tuned_roofline_mean_error"], 0.01)

    def test_errors_are_a_mean_a_90th_percentile_and_a_worst(self):
        simulated = one_step_cycles(64, latency=100)
        self.write("m.csv", HEADINGS + "\n" + "".join(
            f"64,64,64,64,64,64,{simulated / (1 + percent / 100)}\n" for percent in range(1, 21)))
        errors = self.predict("m.csv", "--hold-out", "none")["fitted"]
        for key, value in (("mean", 0.105), ("percentile_90", 0.18), ("worst", 0.2)):
            self.assertAlmostEqual(errors[f"{key}_error"], value, places=4)

    def test_files_as_spreadsheets_save_them(self):
        for text in (
                "\ufeff" + sheet(headings=HEADINGS.title()).replace("\n", "\r\n,,,\r\n"),
                "Timings, May\n# by me\n" + sheet(number=lambda n: f'"{n:,}"'),
                "sep=;\n" + sheet(";", lambda n: f"{n:,}".replace(",", ".") + ",00"),
                sheet("\t", lambda n: f"{n:.5E}").replace("64\t", "64.0\t"),
                sheet(number=lambda n: str(n / 1000), headings=HEADINGS[:-6] + "Time (us)"),
                sheet(number=lambda n: f"{n} ns", headings=HEADINGS[:-6] + "time")):
            with self.subTest(text):
                fit = self.json(*self.words(text, *LATENCY))
                self.assertEqual(fit["keys"]["dram.latency"]["value"], 300)
                self.assertEqual([round(row["measured_cycles"]) for row in fit["rows"]],
                                 [728, 1240, 2328, 4184])

    def test_unusable_input_is_refused_and_writes_nothing(self):
        self.write("fitted.yaml", "earlier")
        for text, more, phrase in (
                (sheet(), ["--fit=dram.latncy=0..5 ns"], "dram.latency"),
                (sheet(), ["--fit=dram.latency=5..1 ns"], "lower one first"),
                (sheet(), ["--fit=dram.latency=1..5"], "no unit"),
                (sheet(), ["--fit=dram.model=1..5"], "cannot be fitted"),
                (sheet(), LATENCY + ["--where=m=7"], "no row meets"),
                (sheet(), LATENCY + ["--hold-out=1x1x1"], "no row has"),
                (sheet(), LATENCY + ["--plot=m.csv"], "would be overwritten"),
                (sheet(), LATENCY + ["--set=scratchpad.capacity=8 KiB"], "m.csv:3: the sched"),
                (sheet() + "1,1,1,1,1,1,fast\n", LATENCY, "m.csv:6: cycles"),
                (sheet() + "1,1,1,1,1,1,12,345\n", LATENCY, "more cells"),
                (sheet() + "1,1,1,1,1,,5\n", LATENCY, "no `tile_k`"),
                (sheet() + '1,1,1,1,1,1,"5\n', LATENCY, "never closed"),
                ("name,m,n,k,us\na,8,8,8,1\nTotal,8,8,8,1\n", LATENCY, "m.csv:3: this row seems"),
                (sheet() + "1,1,1,wide,1,1,5\n", LATENCY, "tilesim: m.csv:6: tile_m"),
                (sheet(";") + "1;1;1;1;1;1;1.234\n", LATENCY, "may group thousands"),
                (sheet("\t") + "1\t" * 6 + "1,234\n", LATENCY, "may group thousands"),
                (sheet() + '1,1,1,1,1,1,"1,5"\n', LATENCY, "cannot read '1,5'"),
                (sheet(";") + "1;1;1;1;1;1;1,234.5\n", LATENCY, "cannot read '1,234.5'"),
                (sheet().encode("utf-16"), LATENCY, "UTF-8"),
                ("op,rows,columns,us\nsoftmx,4,4,1\n", LATENCY, "softmax"),
                ("op,shape,us\nmatmul,4x4,1\n", LATENCY, "m x n x k"),
                ("heads,head_dim,us\n4,64,1\n", LATENCY, "no `queries`"),
                ("name,us\nkernel_7,1\n", LATENCY, "names no kernel"),
                (sheet(), LATENCY + ["--where=m=a..b"], "write a range"),
                (sheet(), ["--fit=none"], "leave out -o"),
                ("a,b\n1,2\n", LATENCY, "no row of headings")):
            with self.subTest(phrase):
                self.assert_refused(self.words(text, *more), phrase)
        self.assertEqual({path.name for path in self.folder.iterdir()},
                         {"m.csv", "hw.yaml", "fitted.yaml"})
        self.assertEqual((self.folder / "fitted.yaml").read_text(), "earlier")

    def test_with_no_keys_it_picks_those_that_the_rows_depend_on(self):
        def cycles(m, n, k):
            return 2000 + max(m * n * k / 700, 2 * (m * k + k * n + m * n) / 40)

        fit = self.json(*self.words("m,n,k,cycles\n" + "".join(
            f"{m},{n},512,{cycles(m, n, 512)}\n"
            for m in (1, 2, 4, 128, 256, 512) for n in (32, 128, 512, 1024))))
        self.assertEqual(set(fit["keys"]),
                         {"compute.sustained_share", "dram.bandwidth", "launch.cost"})
        self.assertAlmostEqual(fit["keys"]["compute.sustained_share"]["value"], 700 / 1024, 1)
        self.assertAlmostEqual(fit["keys"]["dram.bandwidth"]["value"], 40, delta=3)
        self.assertLess(fit["held_out"]["mean_error"], 0.05)

    def test_a_chip_that_is_faster_than_the_config_s_peak(self):
        fit = self.json(*self.words("m,n,k,cycles\n" + "".join(
            f"{m},512,512,{m * 512 * 512 / 3000}\n" for m in (512, 768, 1024, 1536, 2048))))
        # Its first loads and last stores have to fit into those times too.
        self.assertTrue(3000 < fit["keys"]["compute.macs_per_cycle"]["value"] < 3600)


class HowRowsWereTimed(CliTest):
    def repeat(self, text, preset):
        """Each row's run, from the files that calibrate writes, with the text of its schedule."""
        rows = self.json("calibrate", self.write("m.csv", text), "--hw", preset, "--fit=none",
                         "--hold-out=none", "--write-rows", "rows")["rows"]
        runs = []
        for row in rows:
            name = f"rows/m-{row['line']}"
            run = self.json("run", f"{name}.yaml", f"{name}.schedule.yaml",
                            "--hw", f"{name}.hw.yaml")
            self.assertAlmostEqual(run["simulated_cycles"] / row["simulated_cycles"], 1, places=6)
            runs.append({**run, "text": (self.folder / f"{name}.schedule.yaml").read_text()})
        return runs

    ATTENTION = "kernel,batch,heads,tokens,head_dim,causal,tile_queries,tile_keys,buffers,us\n"

    def test_a_tpu_s_attention_transposes_all_four_tensors(self):
        [run] = self.repeat(self.ATTENTION + "mosaic-tpu,2,4,512,128,0,512,512,2,9\n", "tpu-v6e")
        tensor = 2 * 4 * 512 * 128 * 2
        self.assertEqual((run["dram_read_bytes"], run["dram_written_bytes"]),
                         ((4 + 3) * tensor, (4 + 1) * tensor))

    def test_each_toolchain_has_its_style(self):
        mosaic, triton = self.repeat(self.ATTENTION + "mosaic-gpu,1,2,512,64,1,256,128,3,9\n"
                                     "Triton,1,2,512,64,1,64,128,3,9\n", "h100-sxm")
        self.assertRegex(mosaic["text"], "persistent: false, subtiles: 2")
        self.assertRegex(triton["text"], "take_turns: true, persistent: false")

    def test_a_gated_row_has_two_products_unless_it_names_another_op(self):
        cells = "kernel,m,n,k,tile_m,tile_n,tile_k,cluster_m,cluster_n,us\n", \
            "mosaic-gpu,256,256,128,128,128,64,1,2,9\n"
        [gated] = self.repeat("".join(cells), "h100-sxm")
        [plain] = self.repeat("op," + cells[0] + "matmul," + cells[1], "h100-sxm")
        self.assertEqual((gated["macs"], plain["macs"]), (2 * 256 * 256 * 128, 256 * 256 * 128))
        self.assertEqual(gated["subgraphs"][0]["cluster"], {"h": 1, "w": 2})

    def test_a_serving_engine_first_writes_its_cache(self):
        full, causal = self.repeat("kind,heads,kv_heads,queries,head_dim,us\n"
                                   "full,4,2,256,64,9\ncausal,4,2,256,64,9\n", "h100-sxm")
        stored = [sum(one["stored_bytes"] for one in run["subgraphs"]) for run in (full, causal)]
        self.assertEqual(stored[1] - stored[0], 2 * 2 * 256 * 64 * 2)

    def test_a_profiler_leaves_the_gap_between_kernels_out(self):
        alone, with_gap = self.repeat("op,rows,columns,gap,us\nadd,4,256,,9\nadd,4,256,yes,9\n",
                                      self.write("hw.yaml", START + "launch: {cost: 500 cycles}"))
        self.assertAlmostEqual(with_gap["simulated_cycles"] - alone["simulated_cycles"], 500)

    def test_copies_that_fit_stay_in_the_cache(self):
        few, many = self.repeat("m,n,k,copies,us\n1,1024,1024,6,9\n1,1024,1024,60,9\n", "l40s")
        self.assertEqual((few["dram_read_bytes"], many["dram_read_bytes"]), (0, 2 * 1024 * 1025))

    def test_a_mesh_loads_its_weights_once_and_may_keep_the_rest_on_chip(self):
        kept, stored = self.repeat(
            "m,k,n,passes,a_and_result_in,block_m,block_n,block_k,us\n"
            "256,256,256,2,L1,32,32,32,9\n256,256,256,4,DRAM,32,32,32,9\n", "wormhole")
        matrix = 256 * 256 * 2
        self.assertEqual((kept["dram_read_bytes"], kept["dram_written_bytes"]), (matrix, 2))
        self.assertEqual((stored["dram_read_bytes"], stored["dram_written_bytes"]),
                         (2 * matrix, matrix))
        self.assertAlmostEqual(stored["matrix_busy_cycles"] / kept["matrix_busy_cycles"], 2)

    def test_groups_experts_and_all_reduces(self):
        grouped, experts, summed = self.repeat(
            "groups,m,n,k,tokens,width,inner,experts,chosen,chips,elements,us\n"
            "4,64,128,256,,,,,,,,9\n,,,,3,256,128,16,2,,,9\n,,,,,,,,,4,1024,9\n", "tpu-v6e")
        self.assertEqual(grouped["macs"], 64 * 128 * 256)
        self.assertEqual(experts["macs"], 3 * 2 * 3 * 256 * 128)
        self.assertEqual(summed["actions"]["link_sent_bytes"], 2 * 3 / 4 * 2048)

    def test_a_model_s_row_is_one_step_of_decoding(self):
        model = SOURCE / "examples" / "llm" / "config.json"
        self.write("tiny.json", {**json.loads(model.read_text()), "num_hidden_layers": 1})
        [row] = self.json("calibrate", self.write("m.csv", "model,batch,context,us\n"
                                                  "tiny.json,2,100,9\n"),
                          "--hw=tpu-v6e", "--fit=none")["rows"]
        run = self.json("run", "tiny.json", "--hw=tpu-v6e", "--fast", "--dim=batch=2",
                        "--dim=tokens=1", "--dim=context=100")
        self.assertEqual(row["simulated_cycles"], run["simulated_cycles"])
