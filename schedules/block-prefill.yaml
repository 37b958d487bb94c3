# A transformer block that reads a prompt of 512 tokens: 12 heads of 64, and an MLP of 3,072.
# Each weight serves 512 tokens. The reshapes and transposes are views, but for `merged`.
tensors:
  x:       {shape: [512, 768], dtype: bf16}
  gain1:   {shape: [768], dtype: bf16}
  gain2:   {shape: [768], dtype: bf16}
  w_q:     {shape: [768, 768], dtype: bf16}
  w_k:     {shape: [768, 768], dtype: bf16}
  w_v:     {shape: [768, 768], dtype: bf16}
  w_out:   {shape: [768, 768], dtype: bf16}
  w_up:    {shape: [768, 3072], dtype: bf16}
  w_down:  {shape: [3072, 768], dtype: bf16}
  mask:    {shape: [512, 512], dtype: bf16}
ops:
  - {type: rms_norm, inputs: [x, gain1], output: norm1}
  - {type: matmul, inputs: [norm1, w_q], output: q}
  - {type: reshape, inputs: [q], output: q_split, shape: [-1, 12, 64]}
  - {type: transpose, inputs: [q_split], output: q_heads, perm: [1, 0, 2]}
  - {type: matmul, inputs: [norm1, w_k], output: k}
  - {type: reshape, inputs: [k], output: k_split, shape: [-1, 12, 64]}
  - {type: transpose, inputs: [k_split], output: k_heads, perm: [1, 0, 2]}
  - {type: matmul, inputs: [norm1, w_v], output: v}
  - {type: reshape, inputs: [v], output: v_split, shape: [-1, 12, 64]}
  - {type: transpose, inputs: [v_split], output: v_heads, perm: [1, 0, 2]}
  - {type: matmul, inputs: [q_heads, k_heads], output: scores, transpose_b: true}
  - {type: mul, inputs: [scores], output: scaled, scalar: 0.125}
  - {type: add, inputs: [scaled, mask], output: masked}
  - {type: softmax, inputs: [masked], output: attention}
  - {type: matmul, inputs: [attention, v_heads], output: mixed}
  - {type: transpose, inputs: [mixed], output: by_token, perm: [1, 0, 2]}
  - {type: reshape, inputs: [by_token], output: merged, shape: [-1, 768]}
  - {type: matmul, inputs: [merged, w_out], output: out}
  - {type: add, inputs: [out, x], output: residual}
  - {type: rms_norm, inputs: [residual, gain2], output: norm2}
  - {type: matmul, inputs: [norm2, w_up], output: up}
  - {type: gelu, inputs: [up], output: act}
  - {type: matmul, inputs: [act, w_down], output: down}
  - {type: add, inputs: [down, residual], output: y}
