# For mlp.yaml: each op alone, so every intermediate goes to DRAM and back.
subgraphs:     [[up], [add_bias], [act], [down]]
granularities: [[256, 512, 768], [3072, 32, 1], [3072, 32, 1], [256, 512, 512]]
