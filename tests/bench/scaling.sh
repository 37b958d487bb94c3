# shellcheck shell=bash
# Ten times the ops, or the steps, should take about ten times as long.
for count in 10000 100000; do
  {
    echo "tensors: {t0: {shape: [64, 64]}, w: {shape: [64, 64]}}"
    echo "ops:"
    seq "$count" | awk '{ print "  - {type: " ($1 % 2 ? "matmul" : "add") ", inputs: [t" $1 - 1 ", w], output: t" $1 "}" }'
  } >"$SCRATCH/chain.yaml"
  measure "compare a chain of $count ops" build/tilesim compare "$SCRATCH/chain.yaml"
done
echo '{subgraphs: [[c]], granularities: [[32, 32, 32]]}' >"$SCRATCH/tiles.yaml"
for rows in 3200 32000; do
  echo "{tensors: {a: {shape: [$rows, 1024]}, b: {shape: [1024, 1024]}},
         ops: [{type: matmul, inputs: [a, b], output: c}]}" >"$SCRATCH/matmul.yaml"
  measure "run $((rows * 32)) steps on npu" build/tilesim run "$SCRATCH/matmul.yaml" "$SCRATCH/tiles.yaml"
done
