#include "models/cache/cache_directory.h"

#include <bit>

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

Service carry_lines(LineList& lines, Direction direction, std::int32_t id,
                    const CacheDirectory::Memory& memory) {
  Service all;
  for (const Region& region : lines.finish()) {
    const Service one = memory(region, direction, id);
    wait_for(all, one);
    all.moved += region.bytes();
    all.row_hits += one.row_hits;
    all.activations += one.activations;
  }
  return all;
}

Service no_memory(const Region& /*lines*/, Direction /*direction*/, std::int32_t /*id*/) {
  return {};
}

}  // namespace

void wait_for(Service& service, const Service& other) {
  service.start = std::max(service.start, other.start);
  service.end = std::max(service.end, other.end);
  service.done = std::max(service.done, other.done);
}

CacheDirectory::CacheDirectory(const CacheParameters& parameters, LineOrder order)
    : parameters_(parameters),
      order_(order),
      line_shift_(std::countr_zero(static_cast<std::uint64_t>(parameters.line.count()))),
      is_preloaded_(parameters.starts_warm),
      carried_(parameters.line) {}

Service CacheDirectory::access(const Region& region, Direction direction, std::int32_t id,
                               const Memory& memory) {
  const bool reads = direction == Direction::kRead;
  if (const Group* group = reads ? repeated_group(region) : nullptr) {
    if (parameters_.replacement == Replacement::kLru)
      by_age_.splice(by_age_.end(), by_age_, by_id_[group->id]);
    Service service{.cache_hits = parameters_.line * group->owned};
    wait_for(service, group->fill);
    return service;
  }
  Service service = admit(region, direction, id, memory);
  while (held() > parameters_.capacity) {
    const Service written = evict_oldest(memory);
    if (!reads) wait_for(service, {written.start, written.end, written.end});
  }
  return service;
}

Bytes CacheDirectory::touch(const Region& region, Direction direction, std::int32_t id) {
  const std::int64_t before = dirtied_;
  const Bytes fetched = access(region, direction, id, no_memory).moved;
  dirtied_ = before;
  return fetched;
}

void CacheDirectory::pass_through(Bytes bytes) {
  if (bytes == Bytes(0)) return;
  nameless_ += open_group({}).nameless = bytes;
  is_preloaded_ = is_preloaded_ && held() < parameters_.capacity;
  while (held() > parameters_.capacity) evict_oldest(no_memory);
}

CacheDirectory::Group* CacheDirectory::repeated_group(const Region& region) {
  const Address first = region.base + ((region.offset * region.element_bits) >> 3);
  const LineTable::Line line = lines_.find(first >> line_shift_);
  if (line.group == 0) return nullptr;
  Group& group = *by_id_[line.group];
  return group.owned == group.touched && same_addresses(group.region, region) ? &group : nullptr;
}

// A write takes a line without fetching it.
Service CacheDirectory::admit(const Region& region, Direction direction, std::int32_t id,
                              const Memory& memory) {
  const bool reads = direction == Direction::kRead;
  const std::int64_t held_before = lines_.size();
  const std::int64_t room = (parameters_.capacity.count() >> line_shift_) - held_before;
  const std::int64_t preloaded = is_preloaded_ ? room : 0;
  Group& group = open_group(region);
  if (!reads) group.writer = id;
  carried_.restart(preloaded);
  for_each_block(region, line_shift_, order_, [&](const LineBlock& block) {
    lines_.update(block, [&](const LineBlock& part, Entries entries) {
      if (reads) carried_.add(part, [&](std::int64_t at) { return entries[at].group == 0; });
      return claim(entries, part.rows, direction, group);
    });
  });
  const std::int64_t absent = lines_.size() - held_before;
  is_preloaded_ = is_preloaded_ && absent <= room;

  Service service = carry_lines(carried_, Direction::kRead, id, memory);
  service.cache_hits =
      parameters_.line * (group.touched - absent + (reads ? std::min(absent, preloaded) : 0));
  if (reads) wait_for(service, group.fill);
  wait_for(group.fill, service);
  if (group.owned == 0) close_group(group.id);
  return service;
}

// Gives `group` the lines that are absent and, under LRU, those of other groups. Each entry stands
// for `rows` lines. Returns how many entries were absent.
std::int64_t CacheDirectory::claim(Entries entries, std::int64_t rows, Direction direction,
                                   Group& group) {
  std::int64_t absent = 0;
  std::int64_t made_dirty = 0;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const std::uint32_t owner = entry->group;
    const bool takes = owner == 0 || parameters_.replacement == Replacement::kLru;
    std::int64_t count = 0;
    for (; entry != entries.end() && entry->group == owner; ++entry, ++count) {
      const bool turns_dirty = direction == Direction::kWrite && entry->dirty == 0;
      if (turns_dirty) made_dirty += rows;
      *entry = {takes ? group.id : owner, entry->dirty != 0 || turns_dirty};
    }
    if (owner == group.id) continue;
    group.touched += count * rows;
    if (takes) group.owned += count * rows;
    if (owner == 0) {
      absent += count;
      continue;
    }
    Group& before = *by_id_[owner];
    wait_for(group.fill, before.fill);
    if (takes && group.writer < 0) group.writer = before.writer;
    if (!takes && direction == Direction::kWrite) before.writer = group.writer;
    if (takes) before.owned -= count * rows;
    if (before.owned == 0) close_group(owner);
  }
  dirty_ += made_dirty;
  dirtied_ += made_dirty;
  return absent;
}

Service CacheDirectory::evict_oldest(const Memory& memory) {
  Group& group = by_age_.front();
  if (group.nameless > Bytes(0)) {
    const Bytes leaving = std::min(group.nameless, held() - parameters_.capacity);
    nameless_ -= leaving;
    if ((group.nameless -= leaving) == Bytes(0)) close_group(group.id);
    return {};
  }
  const auto is_owned = [id = group.id](LineTable::Line line) { return line.group == id; };
  carried_.restart();
  for_each_block(group.region, line_shift_, order_, [&](const LineBlock& block) {
    lines_.update(block, [&](const LineBlock& part, Entries entries) {
      carried_.add(
          part, [&](std::int64_t at) { return entries[at].dirty != 0 && is_owned(entries[at]); });
      std::int64_t evicted = 0;
      for (LineTable::Line& line : entries) {
        if (!is_owned(line)) continue;
        if (line.dirty != 0) dirty_ -= part.rows;
        line = {};
        ++evicted;
      }
      return -evicted;
    });
  });
  const std::int32_t writer = group.writer;
  close_group(group.id);
  return carry_lines(carried_, Direction::kWrite, writer, memory);
}

CacheDirectory::Group& CacheDirectory::open_group(const Region& region) {
  if (spare_ids_.empty()) {
    spare_ids_.push_back(static_cast<std::uint32_t>(by_id_.size()));
    by_id_.push_back(closed_.emplace(closed_.end()));
  }
  const std::uint32_t id = spare_ids_.back();
  spare_ids_.pop_back();
  by_age_.splice(by_age_.end(), closed_, by_id_[id]);
  return by_age_.back() = {id, region};
}

void CacheDirectory::close_group(std::uint32_t id) {
  closed_.splice(closed_.end(), by_age_, by_id_[id]);
  spare_ids_.push_back(id);
}

}  // namespace tilesim
