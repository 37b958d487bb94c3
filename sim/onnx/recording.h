#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/onnx/value.h"

namespace tilesim {

struct NodeOrigin {
  std::string name;
  std::string layer;
  std::string place;
};

struct RecordedOp {
  std::string type;
  ValueList inputs;
  Attributes attributes;
  ValuePtr result;
  std::size_t node = 0;
};

// The ops that a graph's nodes became, producers first.
struct Recording {
  std::vector<NodeOrigin> nodes;
  std::vector<RecordedOp> ops;
  std::map<std::string, std::vector<std::string>> nodes_by_assumption;
};

// Keeps the ops that `outputs` need, and gives each op and tensor a name of its own.
WorkloadSpec to_workload_spec(const Recording& recording, const ValueList& outputs);

}  // namespace tilesim
