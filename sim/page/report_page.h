#pragma once

#include <deque>
#include <string>
#include <vector>

#include "sim/page/timeline.h"
#include "sim/report/results.h"

namespace tilesim {

// The page of `compare --report`, for some schedules of one workload on one machine.
class ReportPage {
 public:
  explicit ReportPage(std::size_t schedules) : schedules_(schedules) {}

  // What is to observe the simulation of the next schedule. Call it once for each.
  Observer* observer_for(const Results& results);
  // `all` is in the same order.
  std::string html(const std::vector<Results>& all) const;

 private:
  std::size_t schedules_;
  std::deque<Timeline> timelines_;
};

}  // namespace tilesim
