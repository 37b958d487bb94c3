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

    void add(const Turns& from, const Turns& to) {
      time += to.time - from.time;
      weight += to.weight - from.weight;
    }
    double pace() const { return time.count() / weight; }
  };
  struct Skipped {
    int core = 0;
    double weight = 0;
    int sharers = 1;  // the resident tiles that take turns on its units
  };

  explicit TimedTurns(const Skip& skip);

  // Call before a core's first timed turn, and after each.
  void mark(int core, const Turns& so_far);
  // Whether the later turns took as long as the earlier ones. All cores have to skip alike, so the
  // first to ask settles it, by the turns that are done by then.
  bool are_steady();
  // The core was timed between these two.
  void skip(const Turns& from, const Turns& to, const Skipped& skipped);
  // Once all cores are past it. Adds to each what its skipped turns would have taken.
  void add_skipped_times(std::vector<Cycles>& ends) const;

 private:
  std::int64_t half_;
  std::optional<bool> are_steady_;
  std::map<int, std::vector<Turns>> marks_;  // by core, until that is settled
  // A single core's timing is noisy, so those with as many sharers are pooled.
  std::map<int, Turns> timed_;
  std::vector<Skipped> skipped_;
};

}  // namespace tilesim
