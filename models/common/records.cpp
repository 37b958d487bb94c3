#include "models/common/records.h"

#include <cmath>

namespace tilesim {

void Usage::add(const Usage& other, double times) {
  busy.add(other.busy, times);
  ahead.add(other.ahead, times);
  for (const auto bytes :
       {&Usage::dram_read, &Usage::dram_written, &Usage::cache_hits, &Usage::cache_misses})
    this->*bytes += times == 1 ? other.*bytes : Bytes(std::llround((other.*bytes).count() * times));
  const auto scaled = [&](double count) { return times == 1 ? count : std::round(count * times); };
  for (std::size_t action = 0; action < kActionNames.size(); ++action)
    actions.values[action] += scaled(other.actions.values[action]);
  actions.managed.add(other.actions.managed, scaled);
  peak.raise_to(other.peak);
  peak_cache = std::max(peak_cache, other.peak_cache);
}

}  // namespace tilesim
