"""Traces by layer, what stalls waited for, and what lives in a managed memory."""

import json

from slow_chip import SlowChip
from support import ENCODER, SOURCE, CliTest, matmul
from test_placement import BOTH, RELU, SRAM
from trace_support import TraceTest


class ByHand(SlowChip):
    #   DRAM    a: 0-16  b: 16-32                                    y: 182-190
    #   SRAM                          c: 160-167   c: 167-174
    #   units            mm: 32-160                      relu: 174-182
    def setUp(self):
        super().setUp()
        self.record(*self.files(RELU, [SRAM], *BOTH, placement={"c": "sram"}))

    def test_a_stall_names_its_tensor_and_memory(self):
        stalls = sorted(self.view("stalls")["stalls"], key=lambda stall: stall["start_cycle"])
        named = [(round(s["cycles"]), s["cause"], s["tensor"], s["memory"]) for s in stalls]
        self.assertEqual(named, [
            (32, "first-load", "b", "dram"), (7, "last-store", "c", "sram"),
            (7, "first-load", "c", "sram"), (8, "last-store", "y", "dram")])
        awaited = self.view("stalls")["awaited"]
        self.assertEqual([(one["tensor"], round(one["cycles"])) for one in awaited],
                         [("b", 32), ("c", 14), ("y", 8)])
        self.assertRegex(self.text("stalls"), r"first-load +c +sram")

    def test_a_managed_memory_shows_what_lives_in_it(self):
        [sram] = self.view("memories")["memories"]
        self.assertEqual([(s["tensor"], s["bytes"], round(s["end_cycle"])) for s in sram["stays"]],
                         [("c", 64, 190)])
        self.assertRegex(self.text("memories", "--width=4"), r"c +64 B +0-1 +\|████\|")
        lanes = {lane["name"]: lane["mean"] for lane in self.view("timeline")["lanes"]}
        self.assertAlmostEqual(lanes["sram"], 64 / sram["capacity_bytes"])
        events = json.loads(self.text("perfetto"))["traceEvents"]
        self.assertEqual([e["name"] for e in events if e.get("cat") == "in sram"], ["c"])
        self.assertEqual([e["args"]["memory"] for e in events if e.get("cat") == "store"],
                         ["sram", "dram"])

    def test_a_layer_narrows_the_summary(self):
        self.assertAlmostEqual(self.view("summary", "--layer", "MM")["chosen_cycles"], 167, 3)
        self.assertAlmostEqual(self.view("resident", "--layer", "mm")["cycle"], 167 / 2, 3)
        for view, flags, message in [("resident", ["--layer=mm", "--at=180"], "does not run then"),
                                     ("steps", ["--layer=mmm"], "'mm'")]:
            self.assertIn(message, self.tilesim("trace", "t.db", view, *flags, status=2).stderr)


class BehindALargerLoad(SlowChip):
    def test_a_stall_names_the_large_load_and_not_the_last(self):
        # a is 16 x 8 and takes cycles 0 to 64; b is 8 x 1 and follows until 68.
        self.record(*self.job(matmul(16, 1, 8, "f32"), []))
        first = self.view("stalls")["stalls"][0]
        self.assertEqual((round(first["cycles"]), first["tensor"]), (68, "a"))


class OfANetwork(TraceTest):
    def test_a_layer_narrows_every_view_as_its_subgraphs_do(self):
        layers = self.record(ENCODER)["layers"]
        numbers = sorted(number for layer in layers for number in layer["subgraphs"]
                         if (layer["module"] or "").endswith("intermediate"))
        self.assertEqual(len(numbers), 2)
        listed = ",".join(map(str, numbers))
        for view in "summary", "traffic", "steps", "stalls", "perfetto", "csv", "vcd", "ramulator":
            for name in "intermediate", "layer.*.intermediate":
                self.assertEqual(self.text(view, "--layer", name),
                                 self.text(view, "--subgraphs", listed), view)
        shown = self.view("timeline", "--layer", "intermediate")["subgraphs"]
        self.assertIn(set(shown), [{number} for number in numbers])
        self.assertEqual(self.text("steps", "--layer", "layer.1.intermediate"),
                         self.text("steps", "--subgraphs", numbers[1]))


class OfAFastRun(CliTest):
    def test_a_layer_says_which_of_its_subgraphs_have_records(self):
        self.tilesim("run", SOURCE / "examples" / "llm" / "config.json", "--hw=h100-sxm", "--fast",
                     "--set=chips=2", "--trace=t.db")
        # The 32 all-reduces that follow have the layer's name in their ops' names too.
        self.assertRegex(self.tilesim("trace", "t.db", "stalls", "--layer=down_proj").stderr,
                         "records of [12] of the layer's 32 subgraphs")
        self.assertRegex(
            self.tilesim("trace", "t.db", "stalls", "--layer=layers.20.down_proj").stderr,
            r"no records of it; --subgraphs \d+ shows")
