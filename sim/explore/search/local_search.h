#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sim/explore/search/group.h"

namespace tilesim {

// The one local search: of the plain schedule, of `schedule` and of `--advise`. In each of `rounds`
// it scores neighbours_of(choice, round) and moves to the best, until no round finds a better one.
// `scores_of` takes them all at once, so that it may simulate them side by side. It gives the worst
// score to any that it has no time for.
template <class Choice, class Neighbours, class Cost>
Rated<Choice> climb(Rated<Choice> at, std::size_t rounds, const Neighbours& neighbours_of,
                    const Cost& scores_of) {
  // Near ties could add up to a loss, and lead in a circle, so each must be near the best so far.
  Cycles fewest = at.score.cycles;
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (std::size_t round = 0; round < rounds; ++round) {
      std::vector<Choice> neighbours = neighbours_of(at.choice, round);
      const std::vector<Score> scores = scores_of(neighbours);
      for (std::size_t index = 0; index < scores.size(); ++index) {
        const Score& score = scores[index];
        if (!score.is_finite() || !score.beats(at.score) || !score.reaches(fewest)) continue;
        at = {std::move(neighbours[index]), score};
        fewest = std::min(fewest, score.cycles);
        has_moved = true;
      }
    }
  }
  return at;
}

}  // namespace tilesim
