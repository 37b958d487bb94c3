# For attention.yaml: 256 queries at a time meet all the keys of their head, so the scores never
# leave the compute unit. k covers the keys, since a softmax needs whole rows.
subgraphs:     [[scores, scale, softmax, mix]]
granularities: [[64, 256, 1024]]
