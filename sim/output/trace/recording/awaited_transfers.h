#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/evaluate/explain/stall_finder.h"
#include "sim/ir/workload/workload.h"

namespace tilesim {

// Tells which of a core's transfers a stall waited for: one of its step's loads, or the core's
// latest store.
class AwaitedTransfers {
 public:
  struct Transfer {
    TensorId tensor{};
    MemoryId memory{};
    Bytes bytes;
    Cycles done;
  };

  void add(std::int64_t step, Direction direction, const Transfer& transfer);
  // After the StallFinder has seen it, at `now`.
  void on_compute(const ComputeRecord& record, Cycles now);
  void end_step(std::int64_t step);

  std::optional<Transfer> behind(const Stall& stall) const;

 private:
  struct Step {
    std::vector<Transfer> loads;
    Cycles last_compute_start;  // no stall for it is found once that has passed
    bool has_ended = false;
  };

  std::map<std::int64_t, Step> steps_;
  std::optional<Transfer> last_store_;
};

}  // namespace tilesim
