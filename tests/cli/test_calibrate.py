"""tilesim calibrate, on measurements whose true figures are known."""

import itertools
import random
from xml.etree import ElementTree

from support import CliTest, matmul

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
                (sheet(";") + "1;1;1;1;1;1;1.234\n", LATENCY, "may group thousands"),
                (sheet().encode("utf-16"), LATENCY, "UTF-8"),
                ("a,b\n1,2\n", LATENCY, "no row of headings")):
            with self.subTest(phrase):
                self.assert_refused(self.words(text, *more), phrase)
        self.assertEqual({path.name for path in self.folder.iterdir()},
                         {"m.csv", "hw.yaml", "fitted.yaml"})
        self.assertEqual((self.folder / "fitted.yaml").read_text(), "earlier")
