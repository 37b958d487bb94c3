#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "sim/explore/search/search.h"

namespace tilesim {

// The clock of one search, which is shared out among its activities. It reports the progress too.
class Budget {
 public:
  explicit Budget(const SearchOptions& options) : options_(options) {}

  // The activity may go on until `share` of the whole time has passed.
  void begin(std::string_view activity, double share);
  void found(Cycles best, std::string_view measure) {
    best_ = best;
    measure_ = only_measure_.value_or(measure);
  }
  // From now on, whatever found() is told.
  void measure_all_as(std::string_view measure) { only_measure_ = measure; }
  void count_iteration() { ++iterations_; }

  // The same clock, for an activity beside this one. It hears of an interruption from this one.
  Budget for_other_thread() const;
  void count_iterations_of(const Budget& other) { earlier_iterations_ += other.iterations_; }

  // Why the activity must end now, if it must. Call it often.
  std::optional<SearchEnd> overrun();
  std::function<bool()> stop_check() {
    return [this] { return overrun().has_value(); };
  }
  // The iteration budget holds for each activity.
  bool has_iterations() const { return !options_.iterations || iterations_ < *options_.iterations; }
  std::int64_t total_iterations() const { return earlier_iterations_ + iterations_; }

 private:
  using Clock = std::chrono::steady_clock;

  const SearchOptions& options_;
  bool is_callers_thread_ = true;
  std::shared_ptr<std::atomic<bool>> is_interrupted_ = std::make_shared<std::atomic<bool>>();
  Clock::time_point start_ = Clock::now();
  double reported_at_ = 0;  // seconds
  std::string_view activity_;
  double share_begin_ = 0;
  double share_end_ = 0;
  Cycles best_;
  std::string_view measure_;
  std::optional<std::string_view> only_measure_;
  std::int64_t iterations_ = 0;
  std::int64_t earlier_iterations_ = 0;
};

}  // namespace tilesim
