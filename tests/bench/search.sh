#!/usr/bin/env bash
# How fast schedules are costed, and how good the search's results are. The contest's part takes a
# few minutes.

build/tests/tilesim_bench --benchmark_filter=cost_schedule 2>/dev/null

# search LABEL WORKLOAD [OPTION...]: one line of what `tilesim schedule` found.
search() {
  build/tilesim schedule "${@:2}" -o "$SCRATCH/found.json" --json 2>/dev/null |
    /usr/bin/python3 -c '
import json, sys
found = json.load(sys.stdin)
line = "{:<32} {:>12,.0f} analytic {:>8,.0f} schedules/s".format(
    sys.argv[1], found["analytic_cycles"], found["iterations"] / found["seconds"])
pick = found.get("roofline_pick", {})
if pick.get("loss") is not None:
    line += " {:>12,.0f} simulated, the roofline loses {:.1%}".format(
        found["simulated_cycles"], pick["loss"])
print(line)' "$1"
}

search "block-prefill on npu" schedules/block-prefill.yaml --iterations 20000
have_reference || exit 0

measure "check: the runner-up's schedule of problem 9" build/tilesim check \
  "$REFERENCE/contest/problems/9.json" "$REFERENCE/contest/schedules/second/9.json"
for model in "$REFERENCE"/onnx/*.onnx; do
  search "$(basename "$model" .onnx) on npu" "$model" --iterations 20000
done
for problem in {1..24}; do
  search "problem $problem" "$REFERENCE/contest/problems/$problem.json" --strict --time 10
done | tee "$SCRATCH/contest"
tail -n +2 "$REFERENCE/contest/best-known.csv" | cut -d, -f2 | paste - <(tr -d , <"$SCRATCH/contest") |
  awk '{ score += $1 < $4 ? $1 / $4 : 1 } END { printf "contest score: %.2f of %d\n", score, NR }'
for problem in {1..24}; do
  search "problem $problem on hbm2" "$REFERENCE/contest/problems/$problem.json" --strict \
    --iterations 3000 --hw hbm2 --objective simulated
done
