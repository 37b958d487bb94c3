# shellcheck shell=bash
# Tracing 2.6 million steps, and each view of that trace. It needs about 1 GB in $SCRATCH.
have_reference || exit 0
job=("$REFERENCE/contest/problems/9.json" "$REFERENCE/contest/schedules/second/9.json")
trace=$SCRATCH/trace.db

measure "run second/9, untraced" build/tilesim run "${job[@]}"
measure "run second/9 --trace --trace-subgraphs 4" \
  build/tilesim run "${job[@]}" --trace "$trace" --trace-subgraphs 4
measure "run second/9 --trace" build/tilesim run "${job[@]}" --trace "$trace"
echo "the file: $(($(stat --format %s "$trace") / 1000000)) MB"

window="--from 1e7 --to 1.1e7"
for view in summary traffic steps "steps $window" stalls "resident --at 1e7" timeline \
  "perfetto $window" "csv $window" "vcd $window" "dramsim3 $window" "ramulator $window"; do
  read -ra words <<<"$view"
  measure "trace $view" build/tilesim trace "$trace" "${words[@]}"
done
