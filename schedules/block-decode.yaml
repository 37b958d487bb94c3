# The block of block-prefill.yaml as it makes one token, with 1,023 before it in the key and value
# caches. Each weight serves one token. The concatenations are free: the new row is made in place.
tensors:
  x:       {shape: [1, 768], dtype: bf16}
  gain1:   {shape: [768], dtype: bf16}
  gain2:   {shape: [768], dtype: bf16}
  w_q:     {shape: [768, 768], dtype: bf16}
  w_k:     {shape: [768, 768], dtype: bf16}
  w_v:     {shape: [768, 768], dtype: bf16}
  w_out:   {shape: [768, 768], dtype: bf16}
  w_up:    {shape: [768, 3072], dtype: bf16}
  w_down:  {shape: [3072, 768], dtype: bf16}
  k_cache: {shape: [1023, 768], dtype: bf16}
  v_cache: {shape: [1023, 768], dtype: bf16}
ops:
  - {type: rms_norm, inputs: [x, gain1], output: norm1}
  - {type: matmul, inputs: [norm1, w_q], output: q}
  - {type: reshape, inputs: [q], output: q_split, shape: [-1, 12, 64]}
  - {type: transpose, inputs: [q_split], output: q_heads, perm: [1, 0, 2]}
  - {type: matmul, inputs: [norm1, w_k], output: k}
  - {type: concat, inputs: [k_cache, k], output: k_all, axis: 0}
  - {type: reshape, inputs: [k_all], output: k_split, shape: [-1, 12, 64]}
  - {type: transpose, inputs: [k_split], output: k_heads, perm: [1, 0, 2]}
  - {type: matmul, inputs: [norm1, w_v], output: v}
  - {type: concat, inputs: [v_cache, v], output: v_all, axis: 0}
  - {type: reshape, inputs: [v_all], output: v_split, shape: [-1, 12, 64]}
  - {type: transpose, inputs: [v_split], output: v_heads, perm: [1, 0, 2]}
  - {type: matmul, inputs: [q_heads, k_heads], output: scores, transpose_b: true}
  - {type: mul, inputs: [scores], output: scaled, scalar: 0.125}
  - {type: softmax, inputs: [scaled], output: attention}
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
