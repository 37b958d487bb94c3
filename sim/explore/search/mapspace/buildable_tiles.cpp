#include <algorithm>

#include "sim/base/limits.h"
#include "sim/explore/search/kernel_sizes.h"
#include "sim/explore/search/mapspace/cluster_choices.h"
#include "sim/explore/search/mapspace/mapspace.h"

namespace tilesim {
namespace {

// A coarse tile that is so much slower than the best is not worth another k, or a narrower side.
constexpr double kHopeless = 2.5;

// With the smallest and the largest.
void keep_every_other(std::vector<std::int64_t>& sizes) {
  for (auto index = std::ssize(sizes) - 2; index > 0; index -= 2)
    sizes.erase(sizes.begin() + index);
}

class BuildableTiles final : public Mapspace {
 public:
  BuildableTiles(const Goal& goal, const Group& group, TileJudge& judge, Ratings& ratings)
      : Mapspace(goal, judge, ratings),
        group_(group),
        sizes_(kernel_sizes(goal, group, false)),
        has_new_choices_(judge.rules() == ExecutionRules::kVersion2),
        shares_cores_(has_new_choices_ && std::max(goal.hardware.multicast,
                                                   goal.hardware.sequencer.resident_tiles) > 1) {}

  void seed() override {
    try_grid();
    if (ratings_.best().score.is_finite()) return;
    sizes_ = kernel_sizes(goal_, group_, true);
    try_grid();
    if (!ratings_.best().score.is_finite()) ratings_.rate({});
  }

  void seed_hastily() override {
    const bool shares_cores = std::exchange(shares_cores_, false);
    const KernelSizes all = sizes_;
    for (AllowedSizes* side : {&sizes_.w, &sizes_.h, &sizes_.k}) keep_every_other(side->coarse);
    try_grid();
    sizes_ = all;
    shares_cores_ = shares_cores;
  }

  std::vector<TileMoves> rounds() const override { return {kBoldMoves, {TileMove::kResizeFinely}}; }

 private:
  // A tile spans leading axes once it has all rows, or to take the heads that share their keys.
  void try_grid() {
    for (auto batch = sizes_.batch.coarse.rbegin(); batch != sizes_.batch.coarse.rend(); ++batch) {
      for (auto h = sizes_.h.coarse.rbegin(); h != sizes_.h.coarse.rend(); ++h) {
        if (*batch == 1 || *batch == sizes_.heads_in_group || *h == sizes_.h.most())
          try_widths(*h, *batch);
      }
    }
  }

  // From the widest down, until narrower tiles only get worse.
  void try_widths(std::int64_t h, std::int64_t batch) {
    Cycles before = Score::worst().cycles;
    for (auto w = sizes_.w.coarse.rbegin(); w != sizes_.w.coarse.rend(); ++w) {
      TileChoice choice{{*w, h, 1, batch}};
      if (!judge_.could_fit(choice.granularity)) continue;
      if (has_new_choices_ && goal_.hardware.sequencer.resident_tiles > 1)
        choice.resident_tiles = 1;
      if (sizes_.has_mask && has_new_choices_ && goal_.hardware.cores > 1)
        choice.traversal = Traversal::kBalanced;
      Cycles least = try_depths(choice);
      choice.split = split_to_fill_cores(choice.granularity);
      if (choice.split > 1) least = std::min(least, try_depths(choice));
      if (least > before && least > ratings_.best().score.cycles * kHopeless) return;
      before = least;
    }
  }

  // From the longest k that fits, for as long as a shorter one is better.
  Cycles try_depths(TileChoice choice) {
    Cycles least = Score::worst().cycles;
    int worse = 0;
    for (auto k = sizes_.k.coarse.rbegin(); k != sizes_.k.coarse.rend() && worse < 2; ++k) {
      choice.granularity.k = *k;
      if (*k * choice.split > sizes_.k.most() + *k - 1) continue;
      Score score = ratings_.rate(choice);
      if (!score.is_finite()) continue;
      // A tile of one step may keep a slice for the next, and which one depends on the order.
      if (*k == sizes_.k.most() && choice.traversal == Traversal::kRaster) {
        TileChoice down = choice;
        down.traversal = Traversal::kColumn;
        score.cycles = std::min(score.cycles, ratings_.rate(down).cycles);
      }
      if (shares_cores_) {
        for (const TileChoice& other :
             with_cluster_or_second_tile(choice, grid_of(choice), goal_.hardware))
          score.cycles = std::min(score.cycles, ratings_.rate(other).cycles);
      }
      const bool is_hopeless = score.cycles > ratings_.best().score.cycles * (2 * kHopeless);
      worse += (score.cycles >= least ? 1 : 0) + (is_hopeless ? 1 : 0);
      least = std::min(least, score.cycles);
    }
    return least;
  }

  GridSize grid_of(const TileChoice& choice) const {
    return judge_.fusion().grid(choice.granularity);
  }

  std::int64_t split_to_fill_cores(const Granularity& tile) const {
    if (!has_new_choices_ || sizes_.k.coarse.size() == 1) return 1;
    const auto parts = static_cast<std::int64_t>(goal_.hardware.cores / judge_.tiles_of(tile));
    return std::clamp<std::int64_t>(parts, 1, ceil_div(sizes_.k.most(), sizes_.k.coarse[0]));
  }

  void add_neighbours(const TileChoice& centre, TileMove move,
                      std::vector<TileChoice>& to) override {
    if (move == TileMove::kResize) add_resized(centre, &AllowedSizes::coarse, to);
    if (move == TileMove::kResizeFinely) add_resized(centre, &AllowedSizes::fine, to);
    if (!has_new_choices_) return;
    if (move == TileMove::kResize) add_lines(centre, to);
    if (move == TileMove::kReorder) add_orders_for_cores(centre, to);
    if (move == TileMove::kSplit) add_splits(centre, to);
    if (move == TileMove::kFewerBuffers) add_fewer_buffers(centre, to);
    if (move == TileMove::kMoreBuffers) add_more_buffers(centre, to);
    if (move == TileMove::kShareCores && shares_cores_) {
      std::ranges::copy(other_clusters_and_resident_tiles(centre, grid_of(centre), goal_.hardware),
                        std::back_inserter(to));
    }
  }

  // One size a rung or two up or down, alone or traded against another.
  void add_resized(const TileChoice& centre, std::vector<std::int64_t> AllowedSizes::*rungs,
                   std::vector<TileChoice>& choices) const {
    using Size = std::pair<std::int64_t Granularity::*, const AllowedSizes*>;
    const std::array<Size, 4> sizes{{{&Granularity::w, &sizes_.w},
                                     {&Granularity::h, &sizes_.h},
                                     {&Granularity::k, &sizes_.k},
                                     {&Granularity::batch, &sizes_.batch}}};
    const auto moved = [&](TileChoice choice, const Size& size, int by) {
      const std::vector<std::int64_t>& allowed = size.second->*rungs;
      std::int64_t& value = choice.granularity.*size.first;
      const auto rung = (by > 0 ? std::ranges::upper_bound(allowed, value) - 1
                                : std::ranges::lower_bound(allowed, value)) -
                        allowed.begin() + by;
      value = allowed[std::clamp<std::int64_t>(rung, 0, std::ssize(allowed) - 1)];
      if (choice.split > 1)
        choice.split = std::max<std::int64_t>(split_to_fill_cores(choice.granularity), 2);
      if (choice.cluster.size() > 1)
        choice.cluster = cluster_within(choice.cluster, grid_of(choice));
      return choice;
    };
    for (const Size& size : sizes) {
      for (const int by : {-2, -1, 1, 2}) choices.push_back(moved(centre, size, by));
      for (const Size& other : sizes) {
        if (&other != &size) choices.push_back(moved(moved(centre, size, 1), other, -1));
      }
    }
  }

  void add_lines(const TileChoice& centre, std::vector<TileChoice>& choices) const {
    for (const std::int64_t line : sizes_.lines) {
      if (line < centre.granularity.h) choices.emplace_back(centre).granularity.line = line;
    }
  }

  void add_orders_for_cores(const TileChoice& centre, std::vector<TileChoice>& choices) const {
    if (centre.traversal == Traversal::kBalanced) return;
    if (sizes_.has_mask && goal_.hardware.cores > 1)
      choices.emplace_back(centre).traversal = Traversal::kBalanced;
    for (std::int64_t rows = 4; goal_.hardware.cache && rows <= 16; rows *= 2) {
      choices.emplace_back(centre).traversal = Traversal::kGrouped;
      choices.back().group_rows = rows;
    }
  }

  void add_splits(const TileChoice& centre, std::vector<TileChoice>& choices) const {
    for (const std::int64_t split : {std::int64_t{1}, centre.split / 2, centre.split - 1,
                                     centre.split + 1, centre.split * 2}) {
      if (split >= 1 && split <= goal_.hardware.cores) choices.emplace_back(centre).split = split;
    }
    // With parts that fill the cores, and steps short enough for each to have one.
    if (const std::int64_t split = split_to_fill_cores(centre.granularity); split > centre.split) {
      TileChoice& choice = choices.emplace_back(centre);
      choice.split = split;
      while (choice.granularity.k > sizes_.k.coarse[0] &&
             choice.granularity.k * split > sizes_.k.most())
        choice.granularity.k =
            *std::prev(std::ranges::lower_bound(sizes_.k.coarse, choice.granularity.k));
    }
  }

  // A shallower pipeline may leave room for a second output tile.
  void add_fewer_buffers(const TileChoice& centre, std::vector<TileChoice>& choices) const {
    const std::int64_t most = goal_.hardware.sequencer.buffers;
    for (const std::int64_t depth : {most, most / 2, centre.buffers.value_or(most) - 1}) {
      if (depth >= 2)
        choices.emplace_back(centre).buffers = depth < most ? std::optional(depth) : std::nullopt;
    }
  }

  // Shorter steps make room for more of them.
  void add_more_buffers(const TileChoice& centre, std::vector<TileChoice>& choices) const {
    const std::int64_t now = centre.buffers.value_or(goal_.hardware.sequencer.buffers);
    for (const auto& [buffers, shorter] : {std::pair(now + 1, 1), std::pair(2 * now, 1),
                                           std::pair(2 * now, 2), std::pair(4 * now, 4)}) {
      choices.emplace_back(centre).buffers = std::min(buffers, limits::kBuffers);
      choices.back().granularity.k = ceil_div(centre.granularity.k, shorter);
    }
  }

  const Group& group_;
  KernelSizes sizes_;
  bool has_new_choices_;  // those of version 2
  bool shares_cores_;     // in clusters, or among resident tiles
};

}  // namespace

std::unique_ptr<Mapspace> buildable_tiles(const Goal& goal, const Group& group, TileJudge& judge,
                                          Ratings& ratings) {
  return std::make_unique<BuildableTiles>(goal, group, judge, ratings);
}

}  // namespace tilesim
