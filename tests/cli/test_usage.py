"""The command line's contract: exit statuses, streams, help, and the examples in schedules/."""

import os
import pty
import subprocess

from support import EXAMPLES, TILESIM, CliTest, matmul


def example(*names):
    return [EXAMPLES / f"{name}.yaml" for name in names]


class Usage(CliTest):
    def test_each_command_has_help_with_an_example(self):
        overview = self.tilesim("--help").stdout
        listing = overview.split("Commands:\n")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listing.splitlines()]
        self.assertLessEqual({"check", "run", "compare", "dram", "presets"}, set(commands))
        for command in commands:
            self.assertIn(f"\n  tilesim {command}", self.tilesim(command, "--help").stdout)
        self.assertRegex(self.tilesim("--version").stdout, r"^tilesim \d+\.\d+\.\d+\n$")

    def test_wrong_usage_is_refused_with_the_way_out(self):
        mlp = example("mlp")
        self.assert_refused([], "no command")
        self.assert_refused(["chekc"], "did you mean 'check'")
        self.assert_refused(["run"], "WORKLOAD is missing", "tilesim run --help")
        self.assert_refused(["run", *mlp, "--verfy"], "did you mean '--verify'")
        self.assert_refused(["run", *mlp, *mlp, *mlp], "one argument too many")
        self.assert_refused(["run", *mlp, "--hw", "tpu"], "neither a preset nor a file", "npu")
        self.assert_refused(["run", *mlp, "--hw", "hbm2"], "scratchpad.capacity")
        self.assert_refused(["compare", *mlp, "--tolerance", "x"], "--tolerance", "a number")
        self.assert_refused(["check", "absent.yaml"], "absent.yaml", "No such file")

    def test_an_invalid_schedule_exits_1_with_whole_json(self):
        schedule = self.write("s.yaml", "subgraphs: [[up]]\ngranularities: [[64, 64, 64]]")
        for command in "check", "run", "compare":
            result = self.json(command, *example("mlp"), schedule, status=1)
            self.assertFalse(result["valid"])
            self.assertEqual(result["diagnostics"][0]["code"], "op-not-scheduled")
            self.assertGreater(result["analytic_cycles"], 0)

    def test_a_subgraph_of_only_views_takes_no_time(self):
        ops = [["relu", "x", "a"], ["transpose", "a", "t"], ["relu", "t", "b"]]
        workload = {
            "tensors": {"x": {"shape": [8, 4]}},
            "ops": [{"type": kind, "inputs": [old], "output": new} for kind, old, new in ops],
        }
        schedule = {"subgraphs": [["a"], ["t"], ["b"]], "granularities": [[8, 8, 1]] * 3}
        files = self.write("w.json", workload), self.write("s.json", schedule)
        for words in ["run", "--verify", "--trace", "t.db"], ["compare", "--report", "r.html"]:
            result = self.json(*words, *files, "--set", "cores=2")
            self.assertEqual(result["subgraphs"][1]["simulated_cycles"], 0)
        self.tilesim("compare", *files)
        self.tilesim("trace", "t.db", "timeline")

    def test_no_output_replaces_a_config_that_is_extended(self):
        self.write("base.yaml", "extends: npu")
        hardware = self.write("mine.yaml", "extends: base.yaml")
        words = ["schedule", *example("mlp"), "--hw", hardware, "-o", "base.yaml"]
        self.assert_refused(words, "would be overwritten")

    def test_two_runs_print_the_same_and_nothing_on_standard_error(self):
        first, second = (self.tilesim("compare", *example("mlp")) for _ in range(2))
        self.assertEqual(first.stdout, second.stdout)
        self.assertEqual(first.stderr, "")
        self.assertIn("a plain one was made", first.stdout)

    def test_a_long_run_shows_progress_on_a_terminal(self):
        workload = self.write("w.yaml", matmul(16384, 16384, 16384))
        schedule = self.write("s.yaml", "subgraphs: [[mm]]\ngranularities: [[64, 64, 8]]")
        screen, terminal = pty.openpty()
        with subprocess.Popen(
            [TILESIM, "run", workload, schedule],
            cwd=self.folder,
            stderr=terminal,
            stdout=subprocess.DEVNULL,
        ) as process:
            os.close(terminal)
            shown = os.read(screen, 100)
            process.terminate()
        os.close(screen)
        self.assertRegex(shown.decode(), r"simulating \[#* +\] +\d+%")

    def test_a_printed_preset_is_the_same_hardware(self):
        printed = self.write("hw.yaml", self.tilesim("presets", "edge-npu").stdout)
        runs = [self.json("run", *example("packed"), "--hw", hw) for hw in (printed, "edge-npu")]
        self.assertEqual(runs[0]["simulated_cycles"], runs[1]["simulated_cycles"])
        self.assertIn("edge-npu", self.tilesim("presets").stdout)

    def test_a_pattern_is_replayed_in_whole_bursts(self):
        result = self.json("dram", EXAMPLES / "narrow-columns-pattern.json", "--hw", "ddr4")
        self.assertEqual(result["bursts"], 1024 * 256)
        self.assertGreater(result["dram_cycles"], 4 * result["bursts"])


class Examples(CliTest):
    def test_the_order_of_outputs_decides_the_loads(self):
        for order, loads in ("abc", 11), ("acb", 12):
            result = self.json("check", *example("three-outputs", f"three-outputs-{order}"))
            self.assertEqual(result["subgraphs"][0]["loads"], loads)

    def test_masked_outputs_load_their_input_once(self):
        result = self.json("run", *example("two-sizes", "two-sizes-masked"), "--verify")
        # x once; both weights for each of four rows of tiles.
        self.assertEqual(result["subgraphs"][0]["loaded_elements"], 512 * 256 + 4 * 256 * 640)
        self.assertTrue(result["verified"])

    def test_decoding_takes_the_narrowest_tile(self):
        words = "check", *example("decode"), "--hw", *example("narrow-mma")
        self.assertEqual(
            self.json(*words)["ops"]["project"]["kernel"],
            {"tile": [1, 16, 2], "narrow": "M", "transposed": False},
        )
        self.assertIn("1x16x2", self.tilesim(*words).stdout)

    def test_clashing_tilings_meet(self):
        tensors = self.json("check", *example("clashing-tilings"))["tensors"]
        self.assertEqual([tensor["tiling"] for tensor in tensors.values()], [[4, 32]] * 4)
        self.assertIn(
            "first (4x64), last (8x32)", self.tilesim("check", *example("clashing-tilings")).stdout
        )

    def test_packed_operands_verify(self):
        self.assertTrue(self.json("run", *example("packed"), "--verify")["verified"])
