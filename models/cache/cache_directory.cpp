#include "models/cache/cache_directory.h"

#include <bit>

#include "models/cache/line_list.h"

namespace tilesim {
namespace {

bool same_addresses(const Region& a, const Region& b) {
  const auto same_level = [](const Region::Level& x, const Region::Level& y) {
    return x.count == y.count && x.stride == y.stride;
  };
  return a.base == b.base && a.offset == b.offset && a.run == b.run &&
         a.element_bits == b.element_bits && a.depth == b.depth &&
         std::equal(a.levels.begin(), a.levels.begin() + a.depth, b.levels.begin(), same_level);
}

Service carry_lines(LineList& lines, Direction direction, const CacheDirectory::Memory& memory) {
  Service all;
  for (const Region& region : lines.take()) {
    const Service one = memory(region, direction);
    wait_for(all, one);
    all.moved += region.bytes();
    all.row_hits += one.row_hits;
    all.activations += one.activations;
  }
  return all;
}

}  // namespace

void wait_for(Service& service, const Service& other) {
  service.start = std::max(service.start, other.start);
  service.end = std::max(service.end, other.end);
  service.done = std::max(service.done, other.done);
}

CacheDirectory::CacheDirectory(const CacheParameters& parameters)
    : parameters_(parameters),
      line_shift_(std::countr_zero(static_cast<std::uint64_t>(parameters.line.count()))),
      is_preloaded_(parameters.starts_warm) {}

// Short runs that follow each other in one line visit it once.
template <class Visit>
void CacheDirectory::for_each_line(const Region& region, Visit&& visit) const {
  std::int64_t visited = -1;
  region.for_each_span([&](Address first, Address end) {
    for (std::int64_t line = first >> line_shift_; line <= (end - 1) >> line_shift_; ++line) {
      if (line != visited) visit(visited = line);
    }
  });
}

Service CacheDirectory::access(const Region& region, Direction direction, const Memory& memory) {
  const bool reads = direction == Direction::kRead;
  if (const Group* group = reads ? repeated_group(region) : nullptr) {
    if (parameters_.replacement == Replacement::kLru)
      by_age_.splice(by_age_.end(), by_age_, by_id_[group->id]);
    Service service{.cache_hits = parameters_.line * group->owned};
    wait_for(service, group->fill);
    return service;
  }
  Service service = admit(region, direction, memory);
  while (held() > parameters_.capacity) {
    const Service written = evict_oldest(memory);
    if (!reads) wait_for(service, {written.start, written.end, written.end});
  }
  return service;
}

CacheDirectory::Group* CacheDirectory::repeated_group(const Region& region) {
  const Address first = region.base + ((region.offset * region.element_bits) >> 3);
  const LineTable::Line* line = lines_.find(first >> line_shift_);
  if (line == nullptr) return nullptr;
  Group& group = *by_id_[line->group];
  return group.owned == group.touched && same_addresses(group.region, region) ? &group : nullptr;
}

// A write takes a line without fetching it.
Service CacheDirectory::admit(const Region& region, Direction direction, const Memory& memory) {
  const bool reads = direction == Direction::kRead;
  const std::int64_t most_lines = parameters_.capacity.count() >> line_shift_;
  Group& group = open_group(region);
  LineList missing(parameters_.line);
  std::int64_t hits = 0;
  for_each_line(region, [&](std::int64_t number) {
    LineTable::Line* const line = lines_.find(number);
    if (line != nullptr && line->group == group.id) return;
    ++group.touched;
    if (line != nullptr) {
      ++hits;
      if (!reads) line->dirty = 1;
      return take_over(*line, group);
    }
    is_preloaded_ = is_preloaded_ && lines_.size() < most_lines;
    lines_.insert(number, {group.id, !reads});
    ++group.owned;
    if (reads && is_preloaded_) ++hits;
    if (reads && !is_preloaded_) missing.add(number);
  });
  Service service = carry_lines(missing, Direction::kRead, memory);
  service.cache_hits = parameters_.line * hits;
  if (reads) wait_for(service, group.fill);
  wait_for(group.fill, service);
  if (group.owned == 0) close_group(group.id);
  return service;
}

void CacheDirectory::take_over(LineTable::Line& line, Group& group) {
  Group& before = *by_id_[line.group];
  wait_for(group.fill, before.fill);
  if (parameters_.replacement == Replacement::kFifo) return;
  line.group = group.id;
  ++group.owned;
  if (--before.owned == 0) close_group(before.id);
}

Service CacheDirectory::evict_oldest(const Memory& memory) {
  const Group& group = by_age_.front();
  LineList dirty(parameters_.line);
  for_each_line(group.region, [&](std::int64_t number) {
    const LineTable::Line* line = lines_.find(number);
    if (line == nullptr || line->group != group.id) return;
    if (line->dirty != 0) dirty.add(number);
    lines_.erase(number);
  });
  close_group(group.id);
  return carry_lines(dirty, Direction::kWrite, memory);
}

CacheDirectory::Group& CacheDirectory::open_group(const Region& region) {
  if (spare_ids_.empty()) {
    spare_ids_.push_back(static_cast<std::uint32_t>(by_id_.size()));
    by_id_.emplace_back();
  }
  const std::uint32_t id = spare_ids_.back();
  spare_ids_.pop_back();
  by_id_[id] = by_age_.insert(by_age_.end(), {id, region});
  return by_age_.back();
}

void CacheDirectory::close_group(std::uint32_t id) {
  by_age_.erase(by_id_[id]);
  spare_ids_.push_back(id);
}

}  // namespace tilesim
