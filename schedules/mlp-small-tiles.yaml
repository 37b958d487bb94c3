# For mlp.yaml: tiles that are too narrow and too short. docs/tutorial.md mends it.
subgraphs:     [[up, add_bias, act], [down]]
granularities: [[16, 128, 128], [128, 128, 128]]
