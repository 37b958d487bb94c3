# shellcheck shell=bash
# The banked DRAM's bursts a CPU second. DRAMsim3 replayed these patterns at 143,000, in another run.
build/tests/tilesim_bench --benchmark_filter=dram_rate 2>/dev/null
have_reference || exit 0
measure "run first/9 on hbm2 (38 M bursts)" build/tilesim run --hw hbm2 \
  "$REFERENCE/contest/problems/9.json" "$REFERENCE/contest/schedules/first/9.json"
