# For three-outputs.yaml: a and b are neighbours, so they share one load of `shared`: 11 loads.
subgraphs:     [[a, b, c]]
granularities: [[128, 128, 256]]
