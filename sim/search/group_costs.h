#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/analytic/lower_bound.h"
#include "sim/search/budget.h"
#include "sim/search/likeness.h"

namespace tilesim {

// The best tiles of every group that the search has met. A group is tiled only once its lower
// bound fails to rule it out.
class GroupCosts {
 public:
  GroupCosts(const Goal& goal, Budget& budget);

  Cycles lower_bound() const { return bounds_.of_workload(); }

  // Has a group that is not yet tiled start from `choice`.
  RatedChoice tile(const Group& group, const std::optional<TileChoice>& start = {});
  // The worst score if it is above `limit`.
  Score score(std::span<const Group> groups, Cycles limit);

 private:
  struct Entry {
    Cycles bound;
    std::optional<RatedChoice> tiles;
  };

  Entry& entry_of(const Group& group);
  Cycles bound_of(const Group& group) const;

  const Goal& goal_;
  Budget& budget_;
  LowerBounds bounds_;
  Likeness likeness_;
  std::vector<Fingerprint> op_prints_;
  std::vector<Fingerprint> tensor_prints_;
  std::unordered_map<Fingerprint, Entry> by_likeness_;
  std::unordered_map<Fingerprint, Entry*> by_identity_;
  std::vector<std::pair<const Group*, Entry*>> untiled_;
};

}  // namespace tilesim
