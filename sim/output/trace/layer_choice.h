#pragma once

#include <string>
#include <vector>

#include "sim/output/report/layers.h"
#include "sim/output/trace/trace_file.h"

namespace tilesim {

// The subgraphs that `--layer NAME` stands for.
struct LayerChoice {
  std::vector<LayerInstance> instances;

  NumberSet subgraphs() const;
};

// Those of `among` whose layer, or one of whose ops, has `name` as some consecutive parts of its
// path. A part `*` stands for any. Refuses a name that none has.
LayerChoice choose_layer(const TraceFile& trace, const std::string& name, const NumberSet& among);

}  // namespace tilesim
