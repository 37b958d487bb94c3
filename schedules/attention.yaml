# Attention of 12 heads over 1,024 tokens. Its scores are 16 times the size of any input.
tensors:
  q: {shape: [12, 1024, 64], dtype: bf16}
  k: {shape: [12, 1024, 64], dtype: bf16}
  v: {shape: [12, 1024, 64], dtype: bf16}
ops:
  - {name: scores, type: matmul, inputs: [q, k], output: s, transpose_b: true}
  - {name: scale, type: mul, inputs: [s], output: scaled, scalar: 0.125}
  - {name: softmax, type: softmax, inputs: [scaled], output: p}
  - {name: mix, type: matmul, inputs: [p, v], output: y}
