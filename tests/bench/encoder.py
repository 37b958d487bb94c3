"""Usage: encoder.py LAYERS FILE. Writes an ONNX model with layers of BERT-base's sizes."""

import sys
from pathlib import Path

import onnx.parser

WEIGHTS = """float[768, 768] wq{i}, float[768, 768] wk{i}, float[768, 768] wv{i},
  float[768, 768] wo{i}, float[768, 3072] wu{i}, float[3072, 768] wd{i}, float[768] g{i}"""

LAYER = """
  q{i} = MatMul(x{i}, wq{i})  qs{i} = Reshape(q{i}, heads)  qh{i} = Transpose<perm=[1, 0, 2]>(qs{i})
  k{i} = MatMul(x{i}, wk{i})  ks{i} = Reshape(k{i}, heads)  kh{i} = Transpose<perm=[1, 2, 0]>(ks{i})
  v{i} = MatMul(x{i}, wv{i})  vs{i} = Reshape(v{i}, heads)  vh{i} = Transpose<perm=[1, 0, 2]>(vs{i})
  s{i} = MatMul(qh{i}, kh{i})  p{i} = Softmax(s{i})  m{i} = MatMul(p{i}, vh{i})
  t{i} = Transpose<perm=[1, 0, 2]>(m{i})  c{i} = Reshape(t{i}, tokens)
  o{i} = MatMul(c{i}, wo{i})  r{i} = Add(o{i}, x{i})  n{i} = LayerNormalization(r{i}, g{i})
  u{i} = MatMul(n{i}, wu{i})  a{i} = Gelu(u{i})  d{i} = MatMul(a{i}, wd{i})
  e{i} = Add(d{i}, n{i})  x{next} = LayerNormalization(e{i}, g{i})
"""


def encoder(layers: int) -> str:
    weights = ", ".join(WEIGHTS.format(i=i) for i in range(layers))
    nodes = "".join(LAYER.format(i=i, next=i + 1) for i in range(layers))
    return f"""<ir_version: 8, opset_import: ["": 20]>
      encoder (float[128, 768] x0, {weights}) => (float[128, 768] x{layers}) {{
        heads = Constant<value = int64[3] {{128, 12, 64}}>()
        tokens = Constant<value = int64[2] {{128, 768}}>()
        {nodes}
      }}"""


if __name__ == "__main__":
    model = onnx.parser.parse_model(encoder(int(sys.argv[1])))
    Path(sys.argv[2]).write_bytes(model.SerializeToString())
