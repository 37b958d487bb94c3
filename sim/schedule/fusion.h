#pragma once

#include <span>
#include <vector>

#include "sim/schedule/schedule.h"

namespace tilesim {

// What follows from running a list of ops together, whatever the tile size.
class Fusion {
 public:
  Fusion(const Workload& workload, std::span<const OpId> ops);

  bool produces(TensorId tensor) const;
  // Produced here, and consumed here.
  bool is_ephemeral(TensorId tensor) const;

  // Consumed and not produced here; sorted.
  const std::vector<TensorId>& inputs() const { return inputs_; }
  // Produced and not consumed here, as their ops are listed.
  const std::vector<TensorId>& outputs() const { return outputs_; }

  // The outputs of each phase.
  std::vector<std::vector<TensorId>> phases(OutputMode mode) const;

 private:
  std::size_t place_of(TensorId produced) const;
  std::vector<std::vector<TensorId>> chains() const;

  const Workload* workload_;
  std::vector<TensorId> produced_;   // sorted
  std::vector<TensorId> ephemeral_;  // sorted
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
};

}  // namespace tilesim
