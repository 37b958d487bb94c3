#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/explore/search/budget.h"
#include "sim/explore/search/group.h"
#include "sim/ir/program/fingerprint.h"

namespace tilesim {

// The best tiles of every group that the search has met. Most proposals are poor, so a group gets
// only as much work as it takes to rule it out: its floor, rough tiles, and then refined ones.
class GroupCosts {
 public:
  // If it `is_hasty`, a new group starts from the tiles that its ops began with, and is not seeded.
  GroupCosts(const Goal& goal, Budget& budget, bool is_hasty = false);

  // Has a group that is not yet tiled start from `choice`.
  RatedChoice tile(const Group& group, const std::optional<TileChoice>& start = {});
  // The same with all the work done that haste left out.
  TileChoice final_tiles(const Group& group);
  // The worst score if it is above `limit`.
  Score score(std::span<const Group> groups, Cycles limit);
  // Haste trusts samples of the steps. This is their score once all are sure to fit.
  Score confirmed_score(std::span<const Group> groups);
  // How many distinct groups it has found tiles for.
  std::int64_t groups_tiled() const { return groups_tiled_; }

 private:
  struct Entry {
    Cycles hope;  // what it might take at best
    std::optional<RatedChoice> tiles;
    bool is_refined = false;
    bool is_confirmed = false;
    bool is_final = false;
  };

  void work_on(Entry& entry, const Group& group, const std::optional<TileChoice>& start = {});
  Entry& entry_of(const Group& group);

  const Goal& goal_;
  Budget& budget_;
  bool is_hasty_;
  std::vector<std::optional<TileChoice>> first_tiles_;  // by op
  std::int64_t groups_tiled_ = 0;
  Fingerprints fingerprints_;
  std::vector<Fingerprint> op_prints_;
  std::vector<Fingerprint> tensor_prints_;
  std::unordered_map<Fingerprint, Entry> by_fingerprint_;
  std::unordered_map<Fingerprint, Entry*> by_identity_;
};

}  // namespace tilesim
