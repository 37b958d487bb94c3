#include "sim/explore/search/blocks.h"

#include <algorithm>
#include <map>

#include "sim/ir/program/fingerprint.h"

namespace tilesim {
namespace {

struct Repetition {
  std::size_t length = 1;  // in groups
  std::size_t times = 1;
};

// The one from `first` on that covers the most.
Repetition longest_repetition(const std::vector<Fingerprint>& prints, std::size_t first) {
  constexpr std::size_t kLongestBlock = 256;
  constexpr std::size_t kFewestBlocks = 3;
  Repetition best;
  for (std::size_t length = 1;
       length <= kLongestBlock && first + kFewestBlocks * length <= prints.size(); ++length) {
    std::size_t end = first + length;
    while (end < prints.size() && prints[end] == prints[end - length]) ++end;
    const std::size_t times = (end - first) / length;
    if (times >= kFewestBlocks && times * length > best.times * best.length) best = {length, times};
  }
  return best;
}

}  // namespace

RepeatedBlocks::RepeatedBlocks(const Goal& goal, const Mapping& start)
    : workload_(goal.workload),
      places_(goal.workload.ops.size()),
      stretches_(goal.workload.ops.size()) {
  // A few equal groups, such as a layer's queries, keys and values, are better fused than copied.
  constexpr std::size_t kFewestGroupsInBlock = 4;
  const Fingerprints fingerprints(workload_, goal.hardware, goal.placement.get());
  std::vector<Fingerprint> prints;
  for (const auto& [group, choice] : start) {
    extend(prints.emplace_back(fingerprints.of(fusion_of(workload_, group), {}, {})),
           group.ops.size());
  }
  std::size_t stretch = 0;
  for (std::size_t first = 0; first < start.size();) {
    auto [length, times] = longest_repetition(prints, first);
    const std::size_t joined = (kFewestGroupsInBlock + length - 1) / length;
    length *= joined;
    times /= joined;
    if (times < 3) {
      for (const OpId op : start[first++].group.ops) stretches_[index_of(op)] = stretch;
      continue;
    }
    std::vector<Block>& blocks = runs_.emplace_back(times);
    for (std::size_t block = 0; block < times; ++block) {
      ++stretch;
      for (const std::size_t end = first + length; first < end; ++first) {
        for (const OpId op : start[first].group.ops) {
          places_[index_of(op)] = {runs_.size() - 1, block, blocks[block].size()};
          stretches_[index_of(op)] = stretch;
          blocks[block].push_back(op);
        }
      }
    }
    ++stretch;
  }
}

bool RepeatedBlocks::is_copy(OpId op) const {
  const std::optional<Place>& place = places_[index_of(op)];
  return place && place->block != kSearched;
}

std::optional<std::size_t> RepeatedBlocks::run_of(OpId op) const {
  const std::optional<Place>& place = places_[index_of(op)];
  return place ? std::optional(place->run) : std::nullopt;
}

std::vector<Cut> RepeatedBlocks::spread(const std::vector<Cut>& cuts, std::size_t run,
                                        bool to_ends) const {
  const std::vector<Block>& blocks = runs_[run];
  const auto takes_copy = [&](std::size_t block) {
    return to_ends || (block > 0 && block + 1 < blocks.size());
  };
  std::map<std::pair<std::size_t, std::int32_t>, std::vector<Cut>> groups;
  for (const Cut& cut : cuts) {
    const auto op = index_of(*workload_[cut.tensor].producer);
    const std::optional<Place>& place = places_[op];
    if (!place || place->run != run || !takes_copy(place->block)) {
      groups[{stretches_[op], cut.group}].push_back(cut);
      continue;
    }
    for (std::size_t block = 0; place->block == kSearched && block < blocks.size(); ++block) {
      if (!takes_copy(block)) continue;
      const OpId copy = blocks[block][place->place];
      groups[{stretches_[index_of(copy)], cut.group}].push_back(
          {workload_[copy].output, 0, cut.keep});
    }
  }
  std::vector<Cut> all;
  for (std::int32_t label = 0; const auto& [key, group] : groups) {
    for (const Cut& cut : group) all.push_back({cut.tensor, label, cut.keep});
    ++label;
  }
  return all;
}

}  // namespace tilesim
