#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/common/units.h"

namespace tilesim {

// A Channel takes accesses whole and in turn, which gives the right throughput. A real memory
// interleaves the data of many cores, so that under load each access ends later. This is that
// delay: the access's own time again for each other stream, and the streams grow with the load.
class Interleaving {
 public:
  // `streams` share the memory when it is fully busy. With one there is no delay.
  Interleaving(std::int64_t streams, Bandwidth bandwidth)
      : other_streams_(static_cast<double>(streams - 1)),
        window_(kWindowPerStream * streams / bandwidth) {}

  // Notes an access that keeps the memory busy for `work`. A core never delays itself.
  Cycles delay(int core, Cycles work, Cycles now) {
    if (other_streams_ == 0 || work == Cycles(0)) return {};
    if (core >= std::ssize(cores_)) cores_.resize(core + 1);
    const double others = std::clamp(add(all_, work, now) - add(cores_[core], work, now), 0.0, 1.0);
    return work * std::min(other_streams_ * others, static_cast<double>(cores_.size() - 1));
  }

 private:
  static constexpr Bytes kWindowPerStream{128 << 10};

  // The busy share of recent time. Work fades by a factor of e in each window.
  struct Load {
    double share = 0;
    Cycles time;
  };

  double add(Load& load, Cycles work, Cycles now) const {
    now = std::max(now, load.time);
    load = {load.share * std::exp((load.time - now) / window_) + work / window_, now};
    return load.share;
  }

  double other_streams_;
  Cycles window_;
  Load all_;
  std::vector<Load> cores_;
};

}  // namespace tilesim
