"""Records traces, and reads them and their exports back."""

import collections
import contextlib
import csv
import io
import json
import sqlite3

from support import CliTest, matmul

# Four tiles of one step each. A slice of `a` or `b` is 16,384 bytes and takes 256 cycles; a tile of
# `c` is 8,192 bytes and takes 128. A step computes for 2 * (64 + 2 * 64 + 64 - 2) = 508.
BY_HAND = """
clock: 1 GHz
element_bytes: 2
dram: {model: flat, bandwidth: 64 B/cycle, latency: 0 cycles}
scratchpad: {capacity: 128 KiB}
dma: {buffers: 1}
compute: {model: systolic, rows: 64, cols: 64, dataflow: ws, overlap_folds: false}
vector: {lanes: 64}
"""


def schedule(subgraphs, granularity, retained=None):
    return {
        "subgraphs": subgraphs,
        "granularities": [granularity] * len(subgraphs),
        "tensors_to_retain": retained or [[]] * len(subgraphs),
    }


def vcd_changes(text):
    """{"scope.signal": [(time, value), ...]}"""
    names, changes, scope, now = collections.defaultdict(list), {}, "", 0
    head, body = text.split("$enddefinitions")
    for words in map(str.split, head.splitlines()):
        if words[:1] == ["$scope"]:
            scope = words[2]
        elif words[:1] == ["$var"]:
            names[words[3]].append(changes.setdefault(f"{scope}.{words[4]}", []))
    for line in body.splitlines()[1:]:
        if line[0] == "#":
            assert int(line[1:]) >= now
            now = int(line[1:])
        elif line[0] != "$":
            value, code = line[1:].split() if line[0] == "b" else (line[0], line[1:])
            for signal_changes in names[code]:
                signal_changes.append((now, int(value, 2)))
    return changes


def time_high(changes):
    return sum(end - start for (start, high), (end, _) in zip(changes, changes[1:]) if high)


class TraceTest(CliTest):
    def record(self, *words, name="t.db"):
        return self.json("run", *words, "--trace", name)

    def record_by_hand(self, *flags):
        tiles = self.write("s.json", schedule([["mm"]], [64, 64, 128]))
        hardware = ["--hw", self.write("hw.yaml", BY_HAND)]
        return self.record(self.write("w.yaml", matmul(128, 128, 128)), tiles, *hardware, *flags)

    def sql(self, query, *values, name="t.db"):
        with contextlib.closing(sqlite3.connect(self.folder / name)) as database, database:
            return database.execute(query, values).fetchall()

    def view(self, *words):
        return self.json("trace", "t.db", *words)

    def text(self, *words):
        return self.tilesim("trace", "t.db", *words).stdout

    def rows(self, *words):
        return list(csv.DictReader(io.StringIO(self.text("csv", *words), newline="")))

    def exported_bytes(self, *flags):
        """(read, written) by each export, for bursts of 64 bytes."""

        def split(pairs):
            totals = [0, 0]
            for kind, size in pairs:
                totals[kind in ("store", "write_back", "WRITE", "ST")] += int(size)
            return tuple(totals)

        def requests(view, field):
            return split((line.split()[field], 64) for line in self.text(view, *flags).splitlines())

        events = json.loads(self.text("perfetto", *flags))["traceEvents"]
        waves = vcd_changes(self.text("vcd", *flags))
        return {
            "csv": split((row["kind"], row["dram_bytes"]) for row in self.rows(*flags)),
            "perfetto": split((e.get("cat"), e["args"].get("dram_bytes", 0)) for e in events),
            "vcd": tuple(waves[f"chip.dram_{way}_bytes"][-1][1] for way in ("read", "written")),
            "dramsim3": requests("dramsim3", 1),
            "ramulator": requests("ramulator", 0),
        }
