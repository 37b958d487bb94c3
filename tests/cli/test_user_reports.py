"""What went wrong for users of other simulators, each under its public report. Those about traces
and ONNX files are with the tests of those."""

import resource

from support import CliTest, matmul

FLAT = ["--set", "dram={model: flat, bandwidth: 256 B/cycle}"]


def array(side, dataflow="os"):
    return ["--set", f"compute={{rows: {side}, cols: {side}, dataflow: {dataflow}}}"]


class UserReports(CliTest):
    def simulate(self, workload, tile=None, *flags, command="run"):
        files = [self.write("w.yaml", workload)]
        if tile:
            files.append(self.write("s.json", {"subgraphs": [[0]], "granularities": [tile]}))
        return self.json(command, *files, *flags)

    def test_scale_sim_125_off_by_one(self):
        for side, cycles in (4, 10), (1, 1):
            result = self.simulate(matmul(side, side, side), [side] * 3, *array(side))
            self.assertEqual(result["matrix_busy_cycles"], cycles)
            self.assertLessEqual(result["macs"], cycles * side * side)
            self.assertLessEqual(cycles, result["simulated_cycles"])

    def test_scale_sim_50_traffic_falls_as_capacity_grows(self):
        for hardware in "npu", "edge-npu":
            traffic = [
                self.simulate(
                    matmul(512, 512, 512),
                    None,
                    "--hw",
                    hardware,
                    "--set",
                    f"scratchpad.capacity={16 << step} KiB",
                )["dram_read_bytes"]
                for step in range(7)
            ]
            self.assertEqual(traffic, sorted(traffic, reverse=True))
            self.assertGreater(traffic[0], 4 * traffic[-1])

    def test_scale_sim_26_every_idle_cycle_has_a_cause(self):
        result = self.simulate(matmul(8, 8, 8), [4, 4, 8], *array(4), command="compare")
        idle = result["simulated_cycles"] - result["matrix_busy_cycles"]
        self.assertAlmostEqual(sum(cause["cycles"] for cause in result["idle"]), idle)

    def test_scale_sim_24_units_are_never_guessed(self):
        workload = self.write("w.yaml", matmul(8, 8, 8))
        self.assert_refused(
            ["run", workload, "--set", "dram={model: flat, bandwidth: 10}"], "B/cycle", "GB/s"
        )
        narrow, wide = (
            self.simulate(matmul(128, 128, 128, dtype), [128] * 3)["dram_read_bytes"]
            for dtype in ("int8", "bf16")
        )
        self.assertEqual((narrow, wide), (2 * 128 * 128, 4 * 128 * 128))

    def test_onnxim_27_busy_time_and_useful_work_are_apart(self):
        result = self.simulate(matmul(100, 70, 300), [70, 100, 300])
        self.assertEqual(result["macs"], 100 * 70 * 300)
        # Three folds: the first with its fill and drain, the others held up by their weights.
        self.assertEqual(result["matrix_busy_cycles"], 100 + 3 * 128 - 2 + 2 * 128)
        self.assertIn(
            "the useful multiply-adds fill 17%", self.tilesim("run", "w.yaml", "s.json").stdout
        )

    def test_pytorchsim_219_a_large_matmul_runs_in_little_memory(self):
        self.write("w.yaml", matmul(16384, 16384, 16384))
        self.write("s.json", {"subgraphs": [[0]], "granularities": [[256, 256, 128]]})
        done = self.tilesim(
            "run",
            "w.yaml",
            "s.json",
            "--json",
            *FLAT,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20)),
        )
        self.assertIn(f'"macs": {16384**3}', done.stdout)
        self.assertIn(f'"dram_read_bytes": {2 * 64 * 2 * 16384**2}', done.stdout)

    def test_timeloop_14_fusion_saves_exactly_the_intermediate(self):
        workload = matmul(128, 128, 128).replace("ops:", "  w: {shape: [128, 128]}\nops:")
        self.write("w.yaml", workload + "  - {type: matmul, inputs: [c, w], output: y}\n")

        def traffic(subgraphs):
            schedule = {"subgraphs": subgraphs, "granularities": [[128] * 3] * len(subgraphs)}
            result = self.json("run", "w.yaml", self.write("s.json", schedule))
            return result["dram_read_bytes"] + result["dram_written_bytes"]

        self.assertEqual(traffic([[0], [1]]) - traffic([[0, 1]]), 2 * 128 * 128 * 2)

    def test_gemmini_184_one_working_set_is_enough(self):
        # Two slices of 64 x 32, and a 64 x 64 accumulator of four bytes.
        exact = f"scratchpad.capacity={2 * 64 * 32 * 2 + 64 * 64 * 4} B"
        result = self.simulate(matmul(128, 128, 128), [64, 64, 32], *FLAT, "--set", exact)
        moving = (result["dram_read_bytes"] + result["dram_written_bytes"]) / 256
        self.assertEqual(result["simulated_cycles"], moving + result["matrix_busy_cycles"])
