# For mlp.yaml: the bias and the GELU run on each tile as it is finished, and the result stays in
# the scratchpad for the second matmul.
subgraphs:         [[up, add_bias, act], [down]]
granularities:     [[256, 512, 768], [256, 512, 512]]   # width, height, reduction step
tensors_to_retain: [[a], []]
