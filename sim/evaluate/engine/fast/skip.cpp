#include "sim/evaluate/engine/fast/skip.h"

#include <cmath>

namespace tilesim {
namespace {

double timed_periods(const Skip& skip) {
  return std::round(static_cast<double>(skip.from - skip.timed_from) / skip.period);
}

}  // namespace

std::int64_t Skip::half() const {
  return std::llround(std::floor(timed_periods(*this) / 2) * period);
}

std::optional<Skip> Skip::retried() const {
  Skip next = *this;
  next.timed_from = from;
  next.from += std::llround(std::ceil(1.5 * timed_periods(*this)) * period);
  --next.retries;
  return next.is_worthwhile() ? std::optional(next) : std::nullopt;
}

}  // namespace tilesim
