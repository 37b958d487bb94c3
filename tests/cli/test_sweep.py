"""tilesim sweep: its table, and that a kill, shards and other inputs cannot corrupt it."""

import contextlib
import csv
import io
import itertools
import json
import os
import re
import signal
import sqlite3
import subprocess
import time
import uuid
import zlib

from support import SOURCE, TILESIM, CliTest, matmul

GRID = SOURCE / "examples" / "npu-grid.yaml"
RESOURCES = ["core_count", "clock_hz", "peak_macs_per_cycle", "vector_lanes", "scratchpad_bytes",
             "dram_bytes_per_second"]


class SweepTest(CliTest):
    def setUp(self):
        super().setUp()
        self.write("w.yaml", matmul(128, 128, 128))
        self.write("s.json", {"subgraphs": [["mm"]], "granularities": [[128, 128, 128]]})

    def points(self, *words, status=0):
        return self.json("sweep", *words, status=status)["points"]

    def query(self, name, sql):
        with contextlib.closing(sqlite3.connect(self.folder / name)) as database, database:
            return database.execute(sql).fetchall()

    def table(self, name):
        return self.query(name, "SELECT * FROM points")


class Table(SweepTest):
    def test_cycles_follow_the_roofline_on_ideal_hardware(self):
        # Three 128 x 128 tensors of 2-byte elements, or else the 1,000 cycles of compute.
        self.write("w.yaml", matmul(128, 128, 128).replace(": c}", ": c, base_cost: 1000}"))
        points = self.points(
            "w.yaml", "--schedule", "s.json", "--hw", "ideal", "--set", "scratchpad.capacity=1MiB",
            "--set", "compute.native=[128, 128]",
            "--vary", "dram.bandwidth=16 B/cycle,64GB/s,1TB/s")
        for point, cycles in zip(points, [98304 / 16, 98304 / 64, 1000], strict=True):
            self.assertAlmostEqual(point["simulated_cycles"], cycles, delta=0.01)

    def test_a_point_is_what_schedule_and_run_give(self):
        search = ["--iterations", 50, "--seed", 3]
        points = self.points("w.yaml", "--vary", "hw=npu,edge-npu", "--vary",
                             "compute.rows+compute.cols=16,64", *search, "-o", "a.db")
        for point, (hw, size) in zip(points, itertools.product(["npu", "edge-npu"], [16, 64]),
                                     strict=True):
            machine = ["--hw", hw, "--set", f"compute={{rows: {size}, cols: {size}}}"]
            self.tilesim("schedule", "w.yaml", "-o", "found.json", *search, *machine)
            run = self.json("run", "w.yaml", "found.json", *machine)
            self.assertEqual(point["simulated_cycles"], run["simulated_cycles"])
            self.assertEqual(point["peak_macs_per_cycle"], size * size)
        self.assertEqual(self.query("a.db", "SELECT schedule FROM points WHERE point = 3"),
                         [((self.folder / "found.json").read_text(),)])

    def test_a_point_that_fails_is_a_row_with_its_reason(self):
        fixed = ["w.yaml", "--schedule", "s.json", "--vary"]
        ok, small, bad = self.points(*fixed, "scratchpad.capacity=1 MiB,1 KiB,12")
        self.assertEqual([row["status"] for row in (ok, small, bad)], ["ok", "invalid", "refused"])
        self.assertIn("'12' has no unit", bad["reason"])
        self.assertIsNone(small["simulated_cycles"])
        self.assertIn("0 ok, 1 failed", self.tilesim("sweep", *fixed, "cores=0", status=1).stdout)

    def test_the_pareto_front_is_what_nothing_beats(self):
        self.check_front(["energy_joules", "area_mm2"])
        self.check_front(RESOURCES, "--set", "technology=null")

    def test_a_long_table_has_the_rows_of_the_configs_that_it_recommends(self):
        # No tensor needs the room, so all 42 take the same time, and the last is the smallest.
        sizes = ",".join(f"{size}MiB" for size in range(42, 0, -1))
        text = self.tilesim("sweep", "w.yaml", "--schedule", "s.json",
                            "--vary", f"scratchpad.capacity={sizes}").stdout
        self.assertIn("is point 41 ", text)
        rows = [line.split()[0] for line in text.splitlines() if re.match(r" +\d+ .*MiB", line)]
        self.assertEqual(rows, [*map(str, range(20)), "41"])

    def check_front(self, costs, *words):
        self.write("v.yaml", matmul(64, 512, 32))
        points = self.points(
            "w.yaml", "v.yaml", "--schedule", "plain", "--vary", "dma.buffers=1,2,3",
            "--vary", "compute.rows=32,128,256", "--vary", "dram.channels=1,8", *words)
        for point in points:
            mine = [point[key] for key in ["seconds", *costs]]
            rivals = [[other[key] for key in ["seconds", *costs]]
                      for other in points if other["workload"] == point["workload"]]
            beaten = any(other != mine and all(a <= b for a, b in zip(other, mine))
                         for other in rivals)
            self.assertEqual(point["pareto"], not beaten)
        self.assertEqual({point["pareto"] for point in points}, {True, False})

    def test_a_grid_file_as_users_save_it_is_the_same_grid(self):
        self.write("g.yaml", "\ufeff# mine\r\nversion: 1\r\nCompute:\r\n  Rows: [32, 64]\r\n"
                             "dram.mapping:\r\n  - [channel, bank_group, column, bank, row]\r\n")
        plain = ["w.yaml", "--schedule", "plain"]
        self.assertEqual(
            self.points(*plain, "--grid", "g.yaml"),
            self.points(*plain, "--vary", "compute.rows=[32, 64]", "--vary",
                        "dram.mapping=[channel,bank_group,column,bank,row]"))

    def test_csv_has_the_rows_and_keeps_names_as_text(self):
        name = self.write("=1+1,'.yaml", matmul(8, 8, 8))
        points = self.points(name, "--schedule", "plain", "--vary", "cores=2,0", "--csv", "t.csv")
        rows = list(csv.DictReader(io.StringIO((self.folder / "t.csv").read_text())))
        self.assertEqual([(row["workload"], row["cores"]) for row in rows],
                         [("'" + name, "2"), ("'" + name, "0")])
        self.assertEqual(float(rows[0]["simulated_cycles"]), points[0]["simulated_cycles"])
        self.assertEqual((rows[1]["seconds"], rows[1]["reason"]), ("", points[1]["reason"]))

    def test_unusable_input_is_refused_before_any_file_is_made(self):
        many = ",".join(map(str, range(1, 401)))
        for words, phrase in [
            ("", "nothing is varied"),
            ("--vary compute.row=1", "compute.rows"),
            ("--vary cores", "KEY=VALUE"),
            ("--vary cores=", "no values"),
            ("--vary cores=1,1", "given twice"),
            ("--vary cores=1 --vary Cores=2", "varied twice"),
            (f"--vary cores={many} --vary dma.buffers={many}", "limit of 100,000"),
            ("--vary hw=npu,none", "neither a preset nor a file"),
            ("--vary cores=1 --shard 0/4", "--shard"),
            ("--vary cores=1 --shard 5/4", "--shard"),
            ("--vary cores=1 s.json", "put --schedule before it"),
            ("--vary cores=1 --schedule w.yaml", "w.yaml"),
            ("--vary cores=1 --schedule plain --seed 2", "only to --schedule search"),
            ("--vary cores=1 --csv a.db", "two outputs"),
            ("--vary cores=1 --schedule s.json --csv s.json", "is an input"),
            ("--merge", "no database of a sweep"),
        ]:
            with self.subTest(words[:40]):
                self.assert_refused(["sweep", "w.yaml", "-o", "a.db", *words.split()], phrase)
                self.assertEqual(sorted(os.listdir(self.folder)), ["s.json", "w.yaml"])

    def test_no_output_replaces_a_config_that_the_grid_names(self):
        self.write("base.yaml", "extends: npu\n")
        self.write("mine.yaml", "extends: base.yaml\n")
        self.assert_refused(["sweep", "w.yaml", "--vary", "hw=npu,mine.yaml", "--csv", "base.yaml"],
                            "is an input")
        self.assertEqual((self.folder / "base.yaml").read_text(), "extends: npu\n")


class Resuming(SweepTest):
    HUNDRED = ["sweep", "w.yaml", "--grid", GRID, "--objective", "analytic", "--iterations", "20"]

    def start(self, *words):
        process = subprocess.Popen([TILESIM, *words], cwd=self.folder, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_a_killed_sweep_and_four_shards_end_in_the_same_table(self):
        self.tilesim(*self.HUNDRED, "-o", "whole.db", "--csv", "whole.csv")
        whole = self.table("whole.db")
        self.assertEqual([row[3] for row in whole], ["ok"] * 100)

        process = self.start(*self.HUNDRED, "-o", "killed.db", "-j", "2")
        with contextlib.closing(sqlite3.connect(self.folder / "killed.db", timeout=0)) as reader:
            # A reader's lock holds the sweep at its next row, however fast the machine is.
            done = 0
            while done < 40 and process.poll() is None:
                reader.rollback()
                time.sleep(0.001)
                with contextlib.suppress(sqlite3.OperationalError):
                    reader.execute("BEGIN")
                    done = reader.execute("SELECT count(*) FROM points").fetchone()[0]
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL)
        self.assertIn(f"{100 - done} points to run",
                      self.tilesim(*self.HUNDRED, "-o", "killed.db").stderr)
        self.assertEqual(self.table("killed.db"), whole)

        for shard in "1234":
            self.tilesim(*self.HUNDRED, "--shard", f"{shard}/4", "-o", f"{shard}.db")
        self.assertIn("50 not run", self.tilesim("sweep", "--merge", "4.db", "2.db").stdout)
        self.tilesim("sweep", "--merge", "4.db", "2.db", "1.db", "3.db", "2.db", "-o", "1.db",
                     "--csv", "merged.csv")
        self.assertEqual(self.table("1.db"), whole)
        self.assertEqual((self.folder / "merged.csv").read_text(),
                         (self.folder / "whole.csv").read_text())

    def test_a_point_whose_process_is_killed_is_a_row_and_runs_again(self):
        self.write("w.yaml", matmul(1024, 1024, 512))
        self.write("s.json", {"subgraphs": [["mm"]], "granularities": [[16, 16, 16]]})
        words = ["sweep", "w.yaml", "--schedule", "s.json", "--vary", "cores=1", "-o", "a.db"]
        process = self.start(*words)
        worker = ""
        while not worker and process.poll() is None:
            worker = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True).stdout
        os.kill(int(worker), signal.SIGKILL)
        self.assertEqual(process.wait(), 1)
        self.assertEqual(self.query("a.db", "SELECT status FROM points"), [("crashed",)])
        self.assertIn("1 ok", self.tilesim(*words).stdout)

    def as_begun_with(self, name, preset, config):
        """Rewrites a database as if the machine that it stored were `preset`, which is `config`."""
        definition = json.loads(self.query(name, "SELECT definition FROM sweep")[0][0])
        definition["configs"][0].update(name=preset, yaml=config)
        definition["inputs"]["the hardware"] = str(uuid.uuid5(uuid.UUID(int=0), config))
        text = json.dumps(definition)
        with contextlib.closing(sqlite3.connect(self.folder / name)) as database, database:
            database.execute("UPDATE sweep SET definition = ?, checksum = ?",
                             (text, zlib.crc32(text.encode())))

    def test_it_resumes_on_its_stored_config_whatever_became_of_the_preset(self):
        self.write("mine.yaml", "extends: npu\ndma: {buffers: 3}\n")
        sweep = ["w.yaml", "--schedule", "s.json", "--vary", "cores=1,2"]
        for first, then in ("npu", "npu"), ("npu", "withdrawn"), ("mine.yaml", "mine.yaml"):
            name = f"{then}.db"
            table = self.json("sweep", *sweep, "--hw", first, "--shard", "1/2", "-o", name)
            self.as_begun_with(name, then, table["configs"][0]["yaml"].replace("1 GHz", "2 GHz"))
            done = self.tilesim("sweep", *sweep, "--hw", then, "-o", name, "--json")
            self.assertIn("presets have changed", done.stderr)
            self.assertEqual(json.loads(done.stdout)["points"][1]["clock_hz"], 2e9)
        self.write("mine.yaml", "extends: npu\ndma: {buffers: 4}\n")
        self.assert_refused(["sweep", *sweep, "--hw", "mine.yaml", "-o", name], "the hardware")

    def test_another_sweep_is_refused_but_a_moved_file_is_not(self):
        def sweep(workload="w.yaml", values="1,2", schedule="s.json", output="a.db"):
            return ["sweep", workload, "--vary", f"cores={values}", "--schedule", schedule,
                    "-o", output]

        self.tilesim(*sweep())
        before = (self.folder / "a.db").read_bytes()
        moved = self.write("moved.yaml", "# the same\n" + matmul(128, 128, 128))
        self.assertIn("0 points to run", self.tilesim(*sweep(moved)).stderr)
        for words, phrase in [
            (sweep(self.write("v.yaml", matmul(128, 128, 64))), "the workloads"),
            (sweep() + ["--dtype", "int8"], "the workloads"),
            (sweep(values="1,3"), "the grid"),
            (sweep(schedule="plain"), "the scheduling"),
            (sweep() + ["--hw", "edge-npu"], "the hardware"),
            (sweep() + ["--set", "dma.buffers=1"], "--set"),
        ]:
            self.assert_refused(words, "another sweep", phrase)
        self.tilesim(*sweep(values="1,3", output="b.db"))
        self.assert_refused(["sweep", "--merge", "a.db", "b.db", "-o", "c.db"], "b.db", "the grid")
        self.assertFalse((self.folder / "c.db").exists())
        self.assertEqual((self.folder / "a.db").read_bytes(), before)

        for text in ["x", "notes of some length"]:
            self.assert_refused(sweep(output=self.write("notes", text)), "no database of a sweep")
            self.assertEqual((self.folder / "notes").read_text(), text)
        self.query("a.db", "PRAGMA user_version = 2")
        self.assert_refused(sweep(), "schema version 2")
