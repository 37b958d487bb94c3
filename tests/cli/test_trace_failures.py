"""Bad files, bad usage, full disks and interruptions never cost a trace."""

import resource
import signal
import subprocess
import time
from os.path import getsize

from support import TILESIM, matmul
from trace_support import TraceTest, schedule

VIEWS = [
    ["summary"],
    ["traffic"],
    ["steps"],
    ["stalls"],
    ["resident", "--at", 1],
    ["timeline"],
    ["workload"],
    ["schedule"],
    ["config"],
    ["perfetto"],
    ["csv"],
    ["vcd"],
    ["dramsim3"],
    ["ramulator"],
]


class Failures(TraceTest):
    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def test_files_that_are_no_whole_trace(self):
        self.record_by_hand()
        whole = (self.folder / "t.db").read_bytes()
        self.sql("PRAGMA user_version = 2", name=self.write("newer.db", whole))
        self.sql("DROP TABLE run", name=self.write("edited.db", whole))
        self.sql("PRAGMA journal_mode = WAL", name="other.db")
        cases = {
            "missing.db": "cannot open it",
            ".": "not a plain file",
            self.write("empty.db", ""): "is not a trace",
            "w.yaml": "is not a trace",
            "other.db": "is not a trace",
            "newer.db": "schema version 2",
            "edited.db": "damaged",
            self.write("half.db", whole[: len(whole) // 2]): "cut off",
            self.write("short.db", whole[:-1]): "cut off",
        }
        before = self.files()
        for name, phrase in cases.items():
            for view in VIEWS:
                self.assert_refused(["trace", name, *view, "-o", "w.yaml.out"], name, phrase)
        self.assertEqual(self.files(), before)

    def test_an_edit_that_leaves_an_impossible_figure(self):
        self.record_by_hand()
        whole = (self.folder / "t.db").read_bytes()
        for edit, view in (
            (f"traffic SET loaded_bytes = {2**63 - 1}", "traffic"),
            ("subgraphs SET steps = 1e30", "summary"),
            ("stalls SET start_cycle = end_cycle + 1", "timeline"),
            (f"computes SET core = {2**31 - 1}", "perfetto"),
            ("occupancy SET bytes = 'many'", "vcd"),
            (f"patterns SET levels = '[[2, {2**62}]]'", "dramsim3"),
            ("patterns SET levels = '[[0, 1]]'", "dramsim3"),
        ):
            with self.subTest(edit):
                self.sql(f"UPDATE {edit}", name=self.write("edited.db", whole))
                self.assert_refused(["trace", "edited.db", view], "edited.db: is damaged")
        self.sql("ALTER TABLE steps ADD mine INT DEFAULT -5")
        self.assertIn("subgraph", self.text("steps"))

    def test_views_change_nothing_whatever_the_name(self):
        name = "file:a b?%41#.db"
        self.record(self.write("w.yaml", matmul(8, 8, 8)), name=name)
        before = self.files()
        for view in VIEWS:
            self.assertNotEqual(self.tilesim("trace", name, *view).stdout, "")
        self.assertEqual(self.files(), before)

    def test_usage(self):
        self.record_by_hand()
        for words, phrase in [
            (["trafic"], "did you mean 'traffic'?"),
            (["vcd", "--json"], "does not apply"),
            (["resident"], "add --at"),
            (["resident", "--at", 5000], "ends at cycle 4,080.0"),
            (["steps", "--from", 9, "--to", 9], "window is empty"),
            (["steps", "--from", "1,5"], "give a number"),
            (["steps", "--cores", 1], "no core 1"),
            (["steps", "--subgraphs", "2-1"], "such as 0,3-5"),
            (["timeline", "--from", 5000], "nothing is recorded"),
            (["csv", "--table", "stall"], "did you mean 'stalls'?"),
            (["csv", "-o", "t.db"], "would be overwritten"),
        ]:
            self.assert_refused(["trace", "t.db", *words], phrase)
        for words, phrase in [
            (["--trace", "w.yaml"], "would be overwritten"),
            (["--trace-to", 9], "add --trace"),
            (["--trace", "no/t.db"], "cannot write"),
            (["--trace", "t.db", "--trace-subgraphs", 1], "no subgraph 1"),
        ]:
            self.assert_refused(["run", "w.yaml", *words], phrase)

    def test_a_full_disk_leaves_an_earlier_file_whole(self):
        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

        self.record_by_hand()
        small_steps = self.write("many.json", schedule([["mm"]], [4, 4, 4]))
        before = self.files()
        for words in (
            ["run", "w.yaml", "--trace", "t.db"],
            ["run", "w.yaml", small_steps, "--trace", "t.db"],
            ["trace", "t.db", "dramsim3", "-o", "hw.yaml"],
        ):
            done = self.tilesim(*words, status=2, preexec_fn=fill_disk)
            self.assertIn("cannot write", done.stderr)
            self.assertEqual(self.files(), before)

    def test_an_interrupted_or_invalid_run_leaves_an_earlier_file_whole(self):
        self.record_by_hand()
        words = [
            self.write("long.yaml", matmul(1024, 1024, 1024)),
            self.write("long.json", schedule([["mm"]], [8, 8, 4])),
            "--trace",
            "t.db",
        ]
        before = self.files()
        self.tilesim("run", *words, "--set", "scratchpad.capacity=64B", status=1)
        with subprocess.Popen([TILESIM, "run", *words], cwd=self.folder) as run:
            while run.poll() is None and not any(map(getsize, self.folder.glob("*.part"))):
                time.sleep(0.01)
            run.terminate()
        self.assertEqual(run.returncode, -signal.SIGTERM)
        self.assertEqual(self.files(), before)
