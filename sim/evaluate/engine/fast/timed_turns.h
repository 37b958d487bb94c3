#pragma once

#include <map>
#include <optional>
#include <vector>

#include "models/common/units.h"
#include "sim/evaluate/engine/fast/skip.h"

namespace tilesim {

// What the timed turns of one skip took on all cores, and what that says of the skipped ones.
class TimedTurns {
 public:
  // Some turns, or all that a core has done so far.
  struct Turns {
    Cycles time;
    double weight = 0;  // of its tiles, or for the loop over k its steps

    Turns operator+(const Turns& other) const { return {time + other.time, weight + other.weight}; }
    Turns operator-(const Turns& other) const { return {time - other.time, weight - other.weight}; }
    double pace() const { return time.count() / weight; }
  };

  explicit TimedTurns(const Skip& skip);

  // Call before a core's first timed turn, and after each.
  void mark(int core, const Turns& so_far);
  // Whether the later turns took as long as the earlier ones. All cores have to skip alike, so the
  // first to ask settles it, by the turns that are done by then.
  bool are_steady();
  // The core skips so much, as one of `sharers` resident tiles that take turns on the same units.
  void skip(int core, double weight, int sharers);
  // Once all cores are past it. Adds to each what its skipped turns would have taken.
  void add_skipped_times(std::vector<Cycles>& ends) const;

 private:
  struct Skipped {
    int core = 0;
    double weight = 0;
    Turns early;  // the halves of its timed turns
    Turns late;
  };

  static bool differ_for_good(const std::vector<Skipped>& cores);

  std::int64_t half_;
  std::optional<bool> are_steady_;
  std::map<int, std::vector<Turns>> marks_;      // by core, until it skips
  std::map<int, std::vector<Skipped>> skipped_;  // by the number of sharers
};

}  // namespace tilesim
