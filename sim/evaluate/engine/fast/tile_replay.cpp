#include "sim/evaluate/engine/fast/tile_replay.h"

#include <algorithm>
#include <set>

namespace tilesim {
namespace {

constexpr std::int64_t kStretchesInCache = 4;

}  // namespace

void TileReplay::load(std::int64_t first, std::int64_t end) {
  end = std::min(end, steps_ - 1);
  if (end <= first) return;
  last_->loads.clear();
  if (end > first + 1) {
    builder_.forget_step_before();
    builder_.build_loads(end - 1, *last_);
  }
  builder_.forget_step_before();
  builder_.build_loads(first, *step_);
  for (std::size_t index = 0; index < step_->loads.size(); ++index) {
    TransferTask& task = step_->loads[index];
    Box& box = task.label.box;
    if (index < last_->loads.size() && last_->loads[index].view == task.view) {
      const Box& last = last_->loads[index].label.box;
      // What does not change with k stays in the core.
      if (last == box && first > 0) continue;
      for (int axis = 0; axis < kMaxRank; ++axis) {
        box[axis] = Range::between(std::min(box[axis].begin, last[axis].begin),
                                   std::max(box[axis].end(), last[axis].end()));
      }
    }
    if (has_new_part(task)) touch(task);
  }
}

void TileReplay::load_last() {
  builder_.build_loads(steps_ - 1, *step_);
  for (TransferTask& task : step_->loads) {
    if (has_new_part(task)) touch(task);
  }
}

Bytes TileReplay::store() {
  builder_.build(steps_ - 1, *step_);
  Bytes stored;
  for (const TransferTask& task : step_->stores) stored += touch(task);
  return stored;
}

// A cache would look at each line of a box that is nearly an earlier one. So this cuts the task
// down to what was not just loaded.
bool TileReplay::has_new_part(TransferTask& task) {
  if (just_touched_ * kStretchesInCache > kernel_.hardware->cache->capacity) {
    just_loaded_.clear();
    just_touched_ = {};
  }
  Box& box = task.label.box;
  const auto [known, is_new] = just_loaded_.try_emplace({task.view, box.origin()}, box);
  if (is_new) return true;
  if (known->second.intersection(box) == box) return false;
  const Box before = std::exchange(known->second, box);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    Box grown = before;
    grown[axis] = box[axis];
    if (grown != box) continue;
    box[axis] = Range::between(before[axis].end(), box[axis].end());
    break;
  }
  return true;
}

Bytes TileReplay::touch(const TransferTask& task) {
  if (task.view == nullptr || is_managed(task.memory)) return {};
  const Region region = task.region();
  fetched_ += cache_.touch(region, task.direction, task.label.id);
  just_touched_ += region.bytes();
  return task.useful;
}

std::vector<TilePlace> TileReplay::tiles_of(std::int64_t wave) const {
  std::vector<TilePlace> places;
  for (int seat = 0; seat < kernel_.walk.busy_seats(); ++seat) {
    if (const auto position = kernel_.walk.position_for(seat, wave))
      places.push_back(kernel_.walk.at(*position));
  }
  return places;
}

std::int64_t TileReplay::steps_in_stretch(std::int64_t wave) {
  if (stretch_ > 0) return stretch_;
  if (!kernel_.nest().steps_repeat) return stretch_ = 1;
  std::set<Corner> seen;
  Bytes distinct(1);
  for (const TilePlace& place : tiles_of(wave)) {
    if (enter(place) < 2) continue;
    for (const std::int64_t index : {0, 1}) builder_.build_loads(index, *step_);
    for (const TransferTask& task : step_->loads) {
      if (seen.emplace(task.view, task.label.box.origin()).second) distinct += task.useful;
    }
  }
  const std::int64_t room = kernel_.hardware->cache->capacity.count() / kStretchesInCache;
  return stretch_ = std::max<std::int64_t>(room / distinct.count(), 1);
}

}  // namespace tilesim
