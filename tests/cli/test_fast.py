"""--fast: its counts, its traces and pages, and that no result depends on the CPUs."""

import contextlib
import json
import math
import os
import re
import sqlite3

from support import SOURCE, CliTest, matmul

CASES = SOURCE / "tests" / "data" / "cases"
FLAT = "--set=dram={model: flat, bandwidth: 256 B/cycle, latency: 100 cycles}"
CACHE = "--set=cache={capacity: 1 MiB, bandwidth: 1024 B/cycle}"
# These follow from the machine's timing, or from its cache.
NOT_OF_THE_PROGRAM = ("cache_", "dram_")


def case(name):
    stem = CASES / "fast" / name
    return [f"{stem}.yaml", f"{stem}.schedule.yaml", "--hw", f"{stem}.hw.yaml"]


def one_op(kind, shapes, **attributes):
    tensors = {f"x{i}": {"shape": shape, "dtype": "bf16"} for i, shape in enumerate(shapes)}
    return {"tensors": tensors,
            "ops": [{"type": kind, "inputs": list(tensors), "output": "y", **attributes}]}


class FastTest(CliTest):
    def job(self, workload, **choices):
        schedule = {"version": 2, "subgraphs": [{"ops": ["y"], **choices}]}
        return [self.write("w.json", workload), self.write("s.json", schedule)]

    def layers(self, count, **choices):
        """Each is a product of 8,192 steps, and a short norm."""
        tensors = {f"w{i}": {"shape": [1024, 1024]} for i in range(count)}
        ops = [op for i in range(count) for op in (
            {"type": "matmul", "inputs": [f"h{i}", f"w{i}"], "output": f"m{i}"},
            {"type": "layer_norm", "inputs": [f"m{i}"], "output": f"h{i + 1}"})]
        subgraphs = [one for i in range(count) for one in (
            {"ops": [f"m{i}"], "tile": {"w": 64, "h": 32, "k": 64}, **choices},
            {"ops": [f"h{i + 1}"], "tile": {"h": 16}})]
        return [self.write("w.json", {"tensors": {"h0": {"shape": [1024, 1024]}, **tensors},
                                      "ops": ops}),
                self.write("s.json", {"version": 2, "subgraphs": subgraphs}),
                FLAT, CACHE, "--set=cores=4"]

    def compare_with_exact(self, *words):
        exact, fast = self.json("run", *words), self.json("run", *words, "--fast")
        self.assertAlmostEqual(fast["simulated_cycles"] / exact["simulated_cycles"], 1, delta=0.02)
        for name, count in exact["actions"].items():
            if not name.startswith(NOT_OF_THE_PROGRAM):
                self.assertEqual(fast["actions"][name], count, name)
        tolerated = 0.05 if exact["cache_hit_bytes"] + exact["cache_miss_bytes"] else 0
        for name in "dram_read_bytes", "dram_written_bytes":
            self.assertAlmostEqual(fast[name], exact[name], delta=tolerated * exact[name], msg=name)
        return fast


class Counts(FastTest):
    def test_jobs_that_were_once_counted_wrongly(self):
        for name in "convolution", "flat-bytes", "lost-macs", "cached-bytes":
            with self.subTest(name):
                self.compare_with_exact(*case(name))

    def test_the_multiply_adds_of_skipped_tiles_are_counted(self):
        causal = one_op("attention", [[24, 2048, 64]] * 3, causal=True)
        image = one_op("conv", [[64, 32, 56, 56], [32, 32, 3, 3]], padding=1)
        sizes = [700, 0, 30, 1500, 250, 9, 1200, 407]
        experts = one_op("grouped_matmul", [[4096, 4096], [8, 4096, 1024]], groups=sizes)
        for workload, tile, macs, core_counts in [
                (causal, {"h": 32, "k": 32}, 24 * (2048 * 2049 // 2) * 2 * 64, [1, 6]),
                (image, {"h": 56, "k": 36}, 64 * 56 * 56 * 32 * 32 * 9, [1, 6]),
                (experts, {"h": 128, "w": 64, "k": 32}, 4096 * 4096 * 1024, [1])]:
            for cores in core_counts:
                with self.subTest(workload["ops"][0]["type"], cores=cores):
                    fast = self.compare_with_exact(*self.job(workload, tile=tile), FLAT,
                                                   f"--set=cores={cores}")
                    self.assertEqual(fast["actions"]["macs_bf16"], macs)
                    self.assertLess(fast["simulated_steps"], fast["steps"])

    def test_prefetched_loads_are_counted_once(self):
        workload = {"tensors": {name: {"shape": [1024, 1024]} for name in "abc"},
                    "ops": [{"type": "matmul", "inputs": ["a", "b"], "output": "x"},
                            {"type": "matmul", "inputs": ["x", "c"], "output": "y"}]}
        subgraphs = [{"ops": [op], "tile": {"w": 32, "h": 32, "k": 64}, "prefetch": op == "y"}
                     for op in "xy"]
        fast = self.compare_with_exact(
            self.write("w.json", workload),
            self.write("s.json", {"version": 2, "subgraphs": subgraphs}), FLAT, "--set=cores=2")
        # Each of 2 x 1,024 tiles loads two strips of 32 x 1,024.
        self.assertEqual(fast["dram_read_bytes"], 2 * 1024 * 2 * 32 * 1024 * 2)

    def test_the_steps_of_a_long_prompt_are_skipped_behind_a_cache(self):
        prompt = one_op("attention", [[2, 32768, 128]] * 3, causal=True)
        fast = self.compare_with_exact(
            *self.job(prompt, tile={"h": 128, "k": 128}, order="balanced"),
            "--hw=h100-sxm", "--set=cores=16")
        self.assertLess(fast["simulated_steps"], fast["steps"] / 5)

    def test_a_kernel_is_no_shorter_than_its_bytes_take_in_the_dram(self):
        self.compare_with_exact(
            *self.job(one_op("gelu", [[16384, 8192]]), tile={"w": 512, "h": 4}), "--hw=l40s")

    def test_resident_tiles_of_unequal_length_keep_meeting_as_they_really_do(self):
        prompt = one_op("attention", [[32, 4096, 128]] * 3, causal=True)
        self.compare_with_exact(
            *self.job(prompt, tile={"h": 128, "k": 64}, resident_tiles=2), "--hw=h100-sm")

    def test_a_kernel_of_few_waves_is_not_worth_disturbing_the_cache_for(self):
        prompt = one_op("attention", [[1, 28, 4096, 128], *[[1, 4, 4096, 128]] * 2], causal=True)
        self.compare_with_exact(
            *self.job(prompt, tile={"h": 128, "k": 64}, order="balanced", buffers=2),
            "--hw=b200-sxm")

    def test_layers_that_start_on_a_new_machine_find_what_the_cache_would_hold(self):
        self.compare_with_exact(*self.layers(4))


class UnlikeTurns(FastTest):
    def test_small_groups_after_large_ones_wait_for_their_weights(self):
        for groups in [6000] * 2 + [300] * 30, [300] * 30 + [6000] * 2:
            experts = one_op("grouped_matmul", [[21000, 2048], [32, 2048, 4096]], groups=groups)
            self.compare_with_exact(self.write("w.json", experts), "--hw=a100-sxm")

    def test_a_few_long_groups_are_sampled_in_several_places(self):
        experts = one_op("grouped_matmul", [[65536, 2048], [2, 2048, 2048]], groups=[60000, 5536])
        fast = self.compare_with_exact(*self.job(experts, tile={"h": 128, "w": 64, "k": 64}),
                                       FLAT, "--set=cores=4")
        self.assertLess(fast["simulated_steps"], fast["steps"] / 3)

    def test_steps_are_timed_again_after_the_stores_of_the_wave_before(self):
        # 172 tiles on 148 cores, so the last 24 start while all the others store.
        gated = {"tensors": {"x": {"shape": [512, 14336]}, "w": {"shape": [11008, 14336]},
                             "v": {"shape": [11008, 14336]}},
                 "ops": [*({"type": "matmul", "inputs": ["x", weights], "output": result,
                            "transpose_b": True} for weights, result in ("wg", "vu")),
                         {"type": "silu", "inputs": ["g"], "output": "a"},
                         {"type": "mul", "inputs": ["a", "u"], "output": "y"}]}
        fast = self.compare_with_exact(
            *self.job(gated, ops=list("guay"), tile={"h": 256, "w": 128, "k": 32}, buffers=2),
            "--hw=b200-sxm")
        self.assertLess(fast["simulated_steps"], fast["steps"] / 3)

    def test_cores_with_a_resident_tile_less_do_not_speak_for_the_others(self):
        # Of 4 cores, one has two tiles and the others one.
        self.compare_with_exact(
            *self.job(one_op("matmul", [[64, 262144], [262144, 320]]),
                      tile={"h": 64, "w": 64, "k": 64}, resident_tiles=2),
            "--hw=h100-sxm", "--set=cores=4", "--set=cache.capacity=0")

    def test_a_resident_tile_that_outlasts_its_neighbours_has_the_core_to_itself(self):
        prompt = one_op("attention", [[1, 8, 16384, 64], *[[1, 1, 16384, 64]] * 2], causal=True)
        self.compare_with_exact(
            *self.job(prompt, tile={"h": 64, "k": 64}, order="raster", buffers=2, persistent=True),
            "--hw=h100-sxm")

    def test_cores_that_are_slower_in_every_turn_keep_their_own_pace(self):
        conv = one_op("conv", [[128, 256, 56, 56], [512, 256, 3, 3]], padding=1)
        subgraph = {"ops": ["y"], "tile": {"h": 64, "w": 64, "k": 144}, "order": "raster",
                    "buffers": 2, "persistent": True, "cluster": {"h": 2, "w": 1}}
        schedule = {"version": 2, "channels_last": True, "subgraphs": [subgraph]}
        self.compare_with_exact(self.write("w.json", conv), self.write("s.json", schedule),
                                "--hw=b200-sxm")

    def test_the_last_part_of_a_split_ends_in_a_ragged_step(self):
        decode = one_op("attention", [[128, 40, 1, 64], *[[128, 8, 4097, 64]] * 2], causal=True)
        self.compare_with_exact(
            *self.job(decode, tile={"h": 128, "k": 128, "batch": 5}, split=4, resident_tiles=1),
            "--hw=wormhole")


class RepeatedSubgraphs(FastTest):
    def test_a_new_slice_of_stacked_weights_is_fetched_and_the_same_one_is_not(self):
        ops = [op for i in range(24) for op in (
            {"type": "slice", "inputs": ["stack"], "output": f"w{i}", "axes": [0],
             "starts": [i // 2 * 512], "ends": [i // 2 * 512 + 512]},
            {"type": "matmul", "inputs": [f"h{i}", f"w{i}"], "output": f"h{i + 1}"})]
        tensors = {"h0": {"shape": [16, 512]}, "stack": {"shape": [12 * 512, 512]}}
        fast = self.compare_with_exact(
            self.write("w.json", {"tensors": tensors, "ops": ops}), FLAT, CACHE)
        self.assertEqual(fast["dram_read_bytes"], (12 * 512 + 16) * 512 * 2)

    def test_a_subgraph_is_simulated_with_the_one_that_starts_during_it(self):
        tensors = {f"{name}{i}": {"shape": [512, 512], "weight": True}
                   for name in "uv" for i in range(8)}
        ops = [op for i in range(8) for op in (
            {"type": "rms_norm", "inputs": [f"h{i}"], "output": f"n{i}"},
            {"type": "matmul", "inputs": [f"n{i}", f"u{i}"], "output": f"m{i}"},
            {"type": "matmul", "inputs": [f"m{i}", f"v{i}"], "output": f"h{i + 1}"})]
        tile = {"h": 64, "w": 64, "k": 64}
        subgraphs = [one for i in range(8) for one in (
            {"ops": [f"n{i}"], "tile": {"h": 16}, "retain": [f"n{i}"]},
            {"ops": [f"m{i}"], "tile": tile, "overlap": True},
            {"ops": [f"h{i + 1}"], "tile": tile})]
        job = [self.write("w.json", {"tensors": {"h0": {"shape": [128, 512]}, **tensors},
                                     "ops": ops}),
               self.write("s.json", {"version": 2, "subgraphs": subgraphs}), FLAT, "--set=cores=4"]
        for kib in range(1024, 4096, 256):
            with self.subTest(kib=kib):
                fast = self.compare_with_exact(*job, CACHE, f"--set=cache.capacity={kib} KiB")
                self.assertEqual(fast["dram_read_bytes"], (16 * 512 + 128) * 512 * 2)

    def test_equal_subgraphs_count_once_against_the_limit_of_a_check(self):
        # Each has 1,024 x 1,024 tiles, of which no two are alike.
        shape = {"shape": [1, 1, 1024, 16]}
        ops = [{"type": "index_scores", "inputs": ["q", "k"], "output": f"y{i}"}
               for i in range(1000)]
        subgraphs = [{"ops": [op["output"]], "tile": {"h": 1, "w": 1}} for op in ops]
        found = self.json("check",
                          self.write("w.json", {"tensors": {"q": shape, "k": shape}, "ops": ops}),
                          self.write("s.json", {"version": 2, "subgraphs": subgraphs}), FLAT)
        self.assertEqual(found["steps"], 1000 * 2**20)


class Causes(FastTest):
    def test_no_loss_is_negative_and_the_idle_time_is_that_of_the_whole_run(self):
        # 2,752 tiles on 132 cores, so that the last wave is short; each has 64 steps.
        job = self.job(one_op("matmul", [[8192, 4096], [4096, 8192]]),
                       tile={"w": 128, "h": 192, "k": 64}, order={"grouped": 8})
        fast = self.json("compare", *job, "--hw=h100", "--fast")
        self.assertEqual([one["cause"] for one in fast["gap"]
                          if one["cycles"] < 0 and one["cause"] != "overlap"], [])
        self.assertAlmostEqual(sum(one["cycles"] for one in fast["gap"]),
                               fast["simulated_cycles"] - fast["analytic_cycles"], 2)
        self.assertAlmostEqual(sum(one["cycles"] for one in fast["idle"]),
                               fast["simulated_cycles"] - fast["matrix_busy_cycles"] / 132, delta=1)

    def test_cores_with_shorter_tiles_wait_for_the_others(self):
        job = self.job(one_op("attention", [[1, 16, 4096, 128]] * 3, causal=True),
                       tile={"h": 128, "k": 64})
        exact, fast = ({one["cause"]: one["cycles"] for one in self.json(
            "compare", *job, "--hw=h100", *flags)["idle"]} for flags in ([], ["--fast"]))
        self.assertAlmostEqual(fast["other-cores"] / exact["other-cores"], 1, delta=0.15)


class SameResults(FastTest):
    def test_on_any_number_of_cpus_and_with_observers(self):
        one_cpu = {min(os.sched_getaffinity(0))}
        for job in self.layers(3), [self.layers(3)[0], *self.layers(3)[2:]]:
            run = self.json("run", *job, "--fast")
            alone = self.tilesim("run", *job, "--fast", "--json",
                                 preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
            self.assertEqual(json.loads(alone.stdout), run)
            explained = self.json("compare", *job, "--fast")
            for key in "simulated_cycles", "dram_read_bytes", "actions":
                self.assertEqual(explained[key], run[key])

    def test_a_sweep_that_remembers_kernels_gives_what_each_point_does_alone(self):
        model = [SOURCE / "examples" / "llm" / "config.json", "--hw=h100-sxm", "--fast"]
        points = self.json("sweep", *model, "--schedule=plain", "--vary=dim.context=1000,2000",
                           "--jobs=1", "-o", "s.db")["points"]
        alone = self.json("run", *model, "--dim=context=2000")
        self.assertEqual(points[1]["simulated_cycles"], alone["simulated_cycles"])


class TracesAndPages(FastTest):
    def test_a_trace_marks_what_was_skipped_and_has_the_totals_of_the_whole_run(self):
        run = self.json("run", *self.layers(5, prefetch=True), "--fast", "--trace=t.db")
        summary = self.json("trace", "t.db")
        for key in "simulated_cycles", "steps", "dram_read_bytes", "dram_written_bytes":
            self.assertEqual(summary[key], run[key], key)
        self.assertEqual(summary["rows"]["steps"] + sum(one["steps"] for one in summary["skipped"]),
                         run["steps"])
        traffic = self.json("trace", "t.db", "traffic")
        self.assertEqual(traffic["dram_read_bytes"], run["dram_read_bytes"])
        loaded = {one["tensor"]: one["loaded_bytes"] for one in traffic["tensors"]}
        # Each of 32 rows of tiles loads all of a layer's weights.
        for layer in range(5):
            self.assertAlmostEqual(loaded[f"w{layer}"] / (32 * 2**21), 1, 3)
        with contextlib.closing(sqlite3.connect(self.folder / "t.db")) as trace:
            within = trace.execute(
                "SELECT count(*) FROM computes JOIN skipped WHERE computes.end_cycle > "
                "skipped.start_cycle + 1e-3 AND computes.start_cycle < skipped.end_cycle - 1e-3")
            self.assertEqual(within.fetchone(), (0,))
        self.assertRegex(self.tilesim("trace", "t.db", "timeline").stdout, r"skipped \|.*~~")

    def test_the_levels_of_a_page_sum_to_the_whole_run(self):
        run = self.json("compare", *self.layers(5), "--fast", "--report=r.html")
        page = (self.folder / "r.html").read_text()
        start = re.search(r'"timeline":\s*\{', page).end() - 1
        timeline = json.JSONDecoder().raw_decode(page, start)[0]
        self.assertEqual(timeline["macs"], [1024**3, 0] * 5)
        self.assertEqual(timeline["skipped"][-1], run["subgraphs"][-1]["simulated_cycles"])
        matrix = timeline["series"]["matrix"]
        busy = math.fsum(matrix["levels"]) * matrix["unit"] * timeline["bin_cycles"] * 4
        self.assertAlmostEqual(busy / run["matrix_busy_cycles"], 1, delta=0.01)

    def test_values_need_every_step(self):
        self.assert_refused(["run", self.write("w.yaml", matmul(8, 8, 8)), "--fast", "--verify"],
                            "needs every step")
