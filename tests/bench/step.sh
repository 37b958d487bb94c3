# shellcheck shell=bash
# A simulated step against a bare SC_THREAD wake-up, and the memory of a run of 2.6 million steps.
have_reference || exit 0
build/tests/tilesim_bench --benchmark_filter=step_cost 2>/dev/null
long=("$REFERENCE/contest/problems/9.json" "$REFERENCE/contest/schedules/second/9.json")
for command in check run compare; do
  measure "$command second/9 on contest (2.6 M steps)" build/tilesim "$command" "${long[@]}"
done
