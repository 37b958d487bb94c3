#pragma once

#include <functional>
#include <list>
#include <vector>

#include "models/cache/line_list.h"
#include "models/cache/line_table.h"
#include "models/common/parameters.h"
#include "models/common/records.h"

namespace tilesim {

// The rules of a fully associative write-back cache. The lines of one access age together, as a
// group, and leave together. So an access that repeats an earlier one is a single look-up.
class CacheDirectory {
 public:
  // Carries whole lines from or to the memory behind the cache. `id` is that of the access that
  // reads them, or that made them dirty.
  using Memory = std::function<Service(const Region&, Direction, std::int32_t id)>;

  explicit CacheDirectory(const CacheParameters& parameters,
                          LineOrder order = LineOrder::kOfRegion);

  // The times are those of what the access must wait for, and zero if there is nothing: a read
  // waits for its lines, whoever asked for them, and a write for the write-backs that make room.
  // The bytes are whole lines: `cache_hits` were found, and `moved` were fetched.
  Service access(const Region& region, Direction direction, std::int32_t id, const Memory& memory);
  // The same with no memory behind it: only the contents change. Returns the bytes fetched.
  Bytes touch(const Region& region, Direction direction, std::int32_t id);

  // So many bytes that nobody will ask for again push out the oldest lines, in no time.
  void pass_through(Bytes bytes);

  Bytes held() const { return parameters_.line * lines_.size() + nameless_; }
  // What it has yet to write back, and all that access() has ever made so.
  Bytes dirty() const { return parameters_.line * dirty_; }
  Bytes dirtied() const { return parameters_.line * dirtied_; }

 private:
  struct Group {
    std::uint32_t id = 0;
    Region region;
    std::int64_t touched = 0;  // lines of the region
    std::int64_t owned = 0;    // of those, the ones that no other group has
    Service fill;
    Bytes nameless;            // of a group that has no lines, and only takes room
    std::int32_t writer = -1;  // the id of the access that made its lines dirty
  };
  using Groups = std::list<Group>;
  using Entries = std::span<LineTable::Line>;

  Group* repeated_group(const Region& region);
  Service admit(const Region& region, Direction direction, std::int32_t id, const Memory& memory);
  std::int64_t claim(Entries entries, std::int64_t rows, Direction direction, Group& group);
  Service evict_oldest(const Memory& memory);
  Group& open_group(const Region& region);
  void close_group(std::uint32_t id);

  CacheParameters parameters_;
  LineOrder order_;
  int line_shift_;
  // A warm cache holds whatever is read first, until it has been full.
  bool is_preloaded_;
  Bytes nameless_;
  std::int64_t dirty_ = 0;  // these are in lines
  std::int64_t dirtied_ = 0;
  LineTable lines_;
  LineList carried_;  // from or to the memory; kept for its storage
  Groups by_age_;     // oldest first
  Groups closed_;     // kept for their storage
  std::vector<Groups::iterator> by_id_{1};
  std::vector<std::uint32_t> spare_ids_;
};

// Delays `service` to the times of `other`, where those are later.
void wait_for(Service& service, const Service& other);

}  // namespace tilesim
