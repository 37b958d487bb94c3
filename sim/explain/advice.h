#pragma once

#include <string>

#include "sim/explain/explainer.h"

namespace tilesim {

struct Situation {
  const Workload& workload;
  const Subgraph& subgraph;
  const Hardware& hardware;
  const SubgraphExplanation& explanation;
  bool has_neighbour;
};

// What a subgraph does that makes it pay for `cause`, and the remedy: "reads ...: widen ...".
// tests/cli/test_causes.py shows each remedy at work; add none without such a test.
std::string advice(Cause cause, const Situation& situation);

}  // namespace tilesim
