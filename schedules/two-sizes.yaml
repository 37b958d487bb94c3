# Two results of different sizes from one input: a wide projection and a narrow one.
tensors:
  x:        {shape: [512, 256], dtype: bf16}
  w_wide:   {shape: [256, 512], dtype: bf16}
  w_narrow: {shape: [256, 128], dtype: bf16}
ops:
  - {name: wide, type: matmul, inputs: [x, w_wide], output: y_wide}
  - {name: narrow, type: matmul, inputs: [x, w_narrow], output: y_narrow}
