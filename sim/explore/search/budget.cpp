#include "sim/explore/search/budget.h"

#include <algorithm>
#include <utility>

namespace tilesim {

void Budget::begin(std::string_view activity, double share) {
  activity_ = activity;
  share_begin_ = std::exchange(share_end_, share);
  earlier_iterations_ += std::exchange(iterations_, 0);
}

Budget Budget::for_other_thread() const {
  Budget other = *this;
  other.is_callers_thread_ = false;
  return other;
}

std::optional<SearchEnd> Budget::overrun() {
  constexpr double kReportPeriod = 0.1;
  if (is_callers_thread_ && options_.interrupted && options_.interrupted()) *is_interrupted_ = true;
  if (*is_interrupted_) return SearchEnd::kInterrupted;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  const double time_used = options_.seconds ? seconds / *options_.seconds : 0;
  if (is_callers_thread_ && options_.on_progress && best_ > Cycles(0) &&
      seconds > reported_at_ + kReportPeriod) {
    reported_at_ = seconds;
    const double iterations_used =
        options_.iterations ? iterations_ / (static_cast<double>(*options_.iterations) + 1) : 0;
    const double share = share_begin_ + (share_end_ - share_begin_) * iterations_used;
    options_.on_progress({activity_, std::min(std::max(time_used, share), 1.0), best_, measure_});
  }
  return time_used >= share_end_ ? std::optional(SearchEnd::kTime) : std::nullopt;
}

}  // namespace tilesim
