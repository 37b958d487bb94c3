#pragma once

#include <optional>
#include <vector>

#include "models/common/command.h"
#include "sim/engine/retained_owners.h"
#include "sim/lowering/kernel.h"

namespace tilesim {

// Turns a step, which speaks of tensors and ops, into a command, which speaks of addresses and
// amounts of work.
class CommandMaker {
 public:
  CommandMaker(const Workload& workload, const Hardware& hardware, const RetainedOwners& owners);

  void make(const SubgraphPlan& plan, const Step& step, int core, StepCommand& command) const;

 private:
  void add_loads(const SubgraphPlan& plan, const Step& step, int core, StepCommand& command) const;
  void add_stages(const SubgraphPlan& plan, const Task& task, StepCommand& command) const;
  void add_stores(const Piece& output, StepCommand& command) const;
  // The piece as the hardware handles it: at an edge, perhaps as large as any other tile.
  Box as_handled(const Piece& piece, const Granularity& tile) const;
  Bytes handled_bytes(const Piece& piece, const Granularity& tile) const;

  const Workload& workload_;
  const Hardware& hardware_;
  const RetainedOwners& owners_;
  std::vector<std::optional<Kernel>> kernels_;  // by op
};

}  // namespace tilesim
