# For three-outputs.yaml: c comes between a and b, so `shared` is loaded again: 12 loads.
subgraphs:     [[a, c, b]]
granularities: [[128, 128, 256]]
