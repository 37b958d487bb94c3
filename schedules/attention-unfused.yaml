# For attention.yaml: the scores go to DRAM and back, and then the softmax of them does.
subgraphs:     [[scores, scale], [softmax], [mix]]
granularities: [[1024, 256, 64], [1024, 256, 1], [64, 256, 1024]]
