#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/common/records.h"

namespace tilesim {

struct SubgraphRun {
  Cycles start;
  Cycles end;
  Usage usage;

  Cycles cycles() const { return end - start; }
};

struct Verification {
  bool passed = false;
  std::string detail;  // what was compared, or the first value that differs
};

struct Run {
  std::vector<SubgraphRun> subgraphs;
  std::optional<Verification> verification;

  Cycles cycles() const { return subgraphs.empty() ? Cycles(0) : subgraphs.back().end; }
  // All the subgraphs as one.
  SubgraphRun total() const;
};

}  // namespace tilesim
