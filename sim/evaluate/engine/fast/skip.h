#pragma once

#include <cstdint>
#include <optional>

namespace tilesim {

// A part of a loop that is not simulated. The turns just before it are timed, and stand for it.
struct Skip {
  std::int64_t timed_from = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;
  bool replays_cache = false;  // its misses come from its own accesses, not from the timed ones
  int retries = 0;             // so often the timing starts again, if it was not steady
  double period = 1;           // in turns, of the loop's own ups and downs

  // The whole periods in half of the timed turns, in turns.
  std::int64_t half() const;
  // The same with more timed turns, which start where these end. None if too little is left.
  std::optional<Skip> retried() const;
  bool is_worthwhile() const { return 3 * (to - from) >= from - timed_from; }
};

}  // namespace tilesim
