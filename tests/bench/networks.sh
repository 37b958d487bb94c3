#!/usr/bin/env bash
# Real networks, from the ONNX file to the simulated time; and how that grows with their layers.

for layers in 12 120; do
  /usr/bin/python3 tests/bench/encoder.py "$layers" "$SCRATCH/encoder.onnx"
  measure "run: an encoder of $layers layers on npu" build/tilesim run "$SCRATCH/encoder.onnx"
done

if have_reference; then
  for model in "$REFERENCE"/onnx/*.onnx; do
    for hardware in npu edge-npu; do
      measure "run: $(basename "$model") on $hardware" build/tilesim run "$model" --hw "$hardware"
    done
  done
  measure "compare: bert-base.onnx on npu" build/tilesim compare "$REFERENCE/onnx/bert-base.onnx"
fi
