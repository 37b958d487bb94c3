#include "sim/ir/program/tile_classes.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "sim/ir/program/fingerprint.h"
#include "sim/ir/program/step_builder.h"

// A tile's kind is what its own place says of its steps. Its class adds what it keeps of the tile
// before: which loops have not moved, and if that leaves a doubt, the kinds of the last few tiles.
namespace tilesim {
namespace {

// One that has several tiles.
struct GridAxis {
  std::int64_t TilePlace::*of_place = nullptr;
  std::int64_t count = 1;
  std::int64_t part = 1;     // elements in a tile
  std::int64_t group = 1;    // see LoopNest::periods
  std::int64_t members = 1;  // of a cluster

  // Tiles so far apart are of one kind, but for those of the last cluster, where one may be
  // clipped.
  std::int64_t period() const {
    return group == 0 ? count : std::lcm(group / std::gcd(group, part), members);
  }
  bool share_groups(std::int64_t a, std::int64_t b) const {
    return group > 1 && a * part / group == b * part / group &&
           ceil_div((a + 1) * part, group) == ceil_div((b + 1) * part, group);
  }
};

// The innermost first.
std::vector<GridAxis> axes_of(const Kernel& kernel, const LoopNest& nest) {
  const Tensor& output = kernel.graph[kernel.graph.outputs[0]];
  const Cluster& cluster = kernel.walk.cluster();
  const int across = output.is_image ? kImageChannelAxis : kColumnAxis;
  const bool rows_vary = output.is_image || kernel.has_row_groups();
  std::vector<GridAxis> axes{{&TilePlace::column, kernel.grid.columns, kernel.granularity.w,
                              nest.periods[across], cluster.w},
                             {&TilePlace::row, kernel.grid.rows, kernel.granularity.h,
                              rows_vary ? 0 : nest.periods[kRowAxis], cluster.h}};
  for (int axis = std::min(across, kRowAxis) - 1; axis >= 0; --axis) {
    const std::int64_t part = kernel.phases[0][0].tiles.leading_size(axis);
    axes.push_back(
        {&TilePlace::plane, ceil_div(output.whole[axis].size, part), part, nest.periods[axis]});
  }
  std::erase_if(axes, [](const GridAxis& axis) { return axis.count == 1; });
  return axes;
}

class TileSorter {
 public:
  TileSorter(const Kernel& kernel, const LoopNest& nest)
      : kernel_(kernel),
        history_(nest.history),
        axes_(axes_of(kernel, nest)),
        // Under a mask, another core of a cluster may keep what this one does not.
        minds_only_own_steps_(kernel.walk.cluster().size() == 1 || nest.tiles_repeat),
        builder_(kernel, std::nullopt, false) {
    for (const GridAxis& axis : axes_) periods_.push_back(axis.period());
  }

  void sort(const std::function<bool(const TileClass&)>& visit) {
    const TileWalk& walk = kernel_.walk;
    for (int core = 0; core < walk.busy_cores(); ++core) {
      for (int slot = 0; slot < walk.resident_tiles(); ++slot) {
        const int seat = walk.seat_of(core, slot);
        recent_.clear();
        for (std::int64_t wave = 0; const auto position = walk.position_for(seat, wave); ++wave) {
          add(class_of_next(walk.at(*position)), {seat, wave}, core);
          if (entries_ > kMostEntries && !hand_over(visit)) return;
        }
      }
    }
    hand_over(visit);
  }

 private:
  static constexpr std::int64_t kMostEntries = 100'000;

  struct Kind {
    std::int64_t steps = 0;
    StepBuilder::Ends ends;
  };
  struct Tile {
    std::array<std::int64_t, kMaxRank> index{};
    std::int64_t number_of_kind = 0;
    Kind kind;
    // Two bits for each axis: it is at the index of the tile before, and in its groups. Those
    // follow a 1, if there is a tile before.
    std::uint64_t stays = 0;

    std::uint64_t code() const { return number_of_kind << (2 * kMaxRank + 1) | stays; }
  };

  Tile tile_at(const TilePlace& place) {
    Tile tile{.stays = recent_.empty() ? 0U : 1U};
    TilePlace rest = place;
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const GridAxis& axis = axes_[number];
      const std::int64_t index = tile.index[number] = rest.*axis.of_place % axis.count;
      rest.*axis.of_place /= axis.count;
      const bool is_last = index >= axis.count - axis.members;
      const std::int64_t period = periods_[number];
      tile.number_of_kind =
          tile.number_of_kind * axis.count + (is_last || period == axis.count ? index
                                              : period == 1                   ? 0
                                                                              : index % period);
      if (recent_.empty()) continue;
      const std::int64_t before = recent_.back().index[number];
      tile.stays =
          4 * tile.stays + (index == before ? 2 : 0) + (axis.share_groups(index, before) ? 1 : 0);
    }
    if (!recent_.empty() && recent_.back().number_of_kind == tile.number_of_kind) {
      tile.kind = recent_.back().kind;
      return tile;
    }
    const auto [known, is_new] = kinds_.try_emplace(tile.number_of_kind);
    if (is_new) known->second = {builder_.enter_tile(kernel_.phases[0], place), builder_.ends()};
    tile.kind = known->second;
    return tile;
  }

  // What changes with k is never kept, if the tile before ended at another k than this one starts.
  bool keeps_only_by_loops(const Tile& tile, const Tile& before) const {
    const Range first = tile.kind.ends.first;
    const Range last = before.kind.ends.last;
    return minds_only_own_steps_ && before.kind.steps > history_ &&
           (first.end() <= last.begin || last.end() <= first.begin);
  }

  Fingerprint class_of_next(const TilePlace& place) {
    const Tile tile = tile_at(place);
    Fingerprint key = tile.code();
    if (!recent_.empty() && !keeps_only_by_loops(tile, recent_.back())) {
      // The hash is most of the work, and neighbours are mostly alike.
      std::size_t alike = 0;
      for (const Tile& before : recent_) alike += before.code() == key ? 1 : 0;
      if (std::cmp_equal(alike, history_)) {
        key = ~key;
      } else {
        for (const Tile& before : recent_) extend(key, before.code());
      }
    }
    if (std::ssize(recent_) == history_) recent_.erase(recent_.begin());
    recent_.push_back(tile);
    return key;
  }

  void add(Fingerprint key, const TileClass& alone, int core) {
    const auto [number, is_new] = numbers_.try_emplace(key, classes_.size());
    if (is_new) classes_.push_back(alone);
    DealtTiles& tiles = classes_[number->second].tiles;
    ++tiles.count;
    if (!is_new && tiles.by_core.back().core == core) {
      ++tiles.by_core.back().count;
      return;
    }
    tiles.by_core.push_back({core});
    ++entries_;
  }

  bool hand_over(const std::function<bool(const TileClass&)>& visit) {
    const bool goes_on = std::ranges::all_of(classes_, std::ref(visit));
    classes_.clear();
    numbers_.clear();
    kinds_.clear();
    entries_ = 0;
    return goes_on;
  }

  const Kernel& kernel_;
  std::int64_t history_;
  std::vector<GridAxis> axes_;
  std::vector<std::int64_t> periods_;
  bool minds_only_own_steps_;
  StepBuilder builder_;
  std::unordered_map<std::int64_t, Kind> kinds_;
  std::vector<Tile> recent_;  // of the seat, oldest first
  std::unordered_map<Fingerprint, std::size_t> numbers_;
  std::vector<TileClass> classes_;
  std::int64_t entries_ = 0;
};

}  // namespace

bool tiles_can_be_sorted(const Kernel& kernel, const LoopNest& nest) {
  // Each class has to make the steps that it comes after.
  constexpr std::int64_t kLongestHistory = 3;
  return nest.history <= kLongestHistory && nest.has_index_maps && nest.shared_axes.empty() &&
         (nest.tiles_repeat || nest.steps_repeat_with(kernel.granularity.k)) &&
         kernel.phases.size() == 1 && kernel.graph.outputs.size() == 1 &&
         kernel.has_whole_clusters();
}

void for_each_tile_class(const Kernel& kernel, const LoopNest& nest,
                         const std::function<bool(const TileClass&)>& visit) {
  TileSorter(kernel, nest).sort(visit);
}

}  // namespace tilesim
