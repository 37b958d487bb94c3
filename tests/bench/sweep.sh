#!/usr/bin/env bash
# A sweep of 100 points, by each way to schedule them.

sweep() {
  measure "sweep: mlp, 100 points, $*" build/tilesim sweep schedules/mlp.yaml \
    --grid examples/npu-grid.yaml -o "$SCRATCH/sweep.db" "$@" 2>/dev/null
  rm "$SCRATCH/sweep.db"
}

sweep --schedule plain --jobs 1
sweep --schedule plain
sweep --objective analytic
sweep --objective simulated
