#pragma once

#include <optional>
#include <vector>

#include "sim/explore/sweep/definition.h"
#include "sim/explore/sweep/row.h"

namespace tilesim {

// One config of the grid, on which every workload is ok. Its figures are geometric means over the
// workloads.
struct Design {
  std::int64_t point = 0;  // with the first workload
  double seconds = 0;
  std::optional<double> area, joules;
  std::optional<double> tokens_per_chip, tokens_per_user;  // a second, if all are language models

  // What the best has least of.
  double cost() const { return tokens_per_chip ? 1 / *tokens_per_chip : seconds; }
};

struct Recommendation {
  static constexpr double kNearShare = 0.03;

  std::optional<Design> best;  // the fastest, or that with the most tokens a second for each chip
  std::optional<Design>
      smallest;  // of those that are at most kNearShare slower, if they have areas

  bool names(std::int64_t point) const {
    return (best && best->point == point) || (smallest && smallest->point == point);
  }
};

// Over all workloads, or for the one that is given.
Recommendation recommend(const Definition& definition, const std::vector<Row>& rows,
                         std::optional<std::size_t> workload = std::nullopt);

}  // namespace tilesim
