# A transformer's feed-forward block for 512 tokens: two matmuls with a bias and a GELU between.
tensors:
  x:      {shape: [512, 768], dtype: bf16}
  w_up:   {shape: [768, 3072], dtype: bf16}
  bias:   {shape: [1, 3072], dtype: bf16}
  w_down: {shape: [3072, 768], dtype: bf16}
ops:
  - {name: up, type: matmul, inputs: [x, w_up], output: h}
  - {name: add_bias, type: add, inputs: [h, bias], output: h_biased}
  - {name: act, type: gelu, inputs: [h_biased], output: a}
  - {name: down, type: matmul, inputs: [a, w_down], output: y}
