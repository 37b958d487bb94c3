#pragma once

#include <string>
#include <vector>

#include "sim/output/report/layers.h"
#include "sim/output/trace/trace_file.h"

namespace tilesim {

// The subgraphs that `--layer NAME` stands for.
struct LayerChoice {
  std::vector<LayerInstance> instances;
  // A subgraph with records, whose layer has the same name as the first instance's.
  std::optional<std::int64_t> recorded_alike;

  NumberSet subgraphs() const;
};

// Those of `among` whose layer, or one of whose ops, has `name` as some consecutive parts of its
// path. A part `*` stands for any. A layer's whole name stands for that layer alone. Refuses a name
// that none has.
LayerChoice choose_layer(const TraceFile& trace, const std::string& name, const NumberSet& among);

}  // namespace tilesim
