#pragma once

#include <optional>
#include <vector>

#include "sim/explore/search/annealing.h"
#include "sim/explore/search/partition.h"

namespace tilesim {

// The runs of groups that a network repeats, as a transformer does its layers. The search changes
// one block of each run, and the others copy it.
class RepeatedBlocks {
 public:
  RepeatedBlocks(const Goal& goal, const Mapping& start);

  bool empty() const { return runs_.empty(); }
  // Whether it is in a block that copies another.
  bool is_copy(OpId op) const;

  std::optional<std::size_t> run_of(OpId op) const;
  std::size_t blocks_in(std::size_t run) const { return runs_[run].size(); }
  std::size_t runs() const { return runs_.size(); }
  // `cuts` with those of the searched block of one run in all its other blocks too, or in all but
  // its first and last, whose neighbours differ. They may make no valid partition.
  std::vector<Cut> spread(const std::vector<Cut>& cuts, std::size_t run, bool to_ends) const;

 private:
  // The block that is searched has another on each side.
  static constexpr std::size_t kSearched = 1;

  using Block = std::vector<OpId>;  // the ops of equal blocks correspond, place by place
  struct Place {
    std::size_t run = 0;
    std::size_t block = 0;
    std::size_t place = 0;
  };

  const Workload& workload_;
  std::vector<std::vector<Block>> runs_;
  std::vector<std::optional<Place>> places_;  // by op
  std::vector<std::size_t> stretches_;  // by op: its block, or what lies between runs, in order
};

}  // namespace tilesim
