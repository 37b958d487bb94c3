#include "sim/explore/search/mapper.h"

#include <algorithm>
#include <bit>
#include <set>

#include "sim/explore/search/kernel_sizes.h"
#include "sim/explore/search/local_search.h"

namespace tilesim {

Mapper::Mapper(const Goal& goal, const Group& group, Tiles tiles,
               const std::function<bool()>& must_stop)
    : goal_(goal),
      group_(group),
      takes_any_size_(tiles == Tiles::kAllowed && goal.workload.extra_rules),
      judge_(goal, group),
      ratings_(judge_, takes_any_size_, must_stop),
      space_((takes_any_size_ ? any_tiles : buildable_tiles)(goal, group, judge_, ratings_)) {}

RatedChoice Mapper::rough(const std::optional<TileChoice>& start) {
  if (start) ratings_.rate(*start);
  space_->seed();
  return ratings_.best();
}

RatedChoice Mapper::refined(const std::optional<TileChoice>& start,
                            const std::optional<RatedChoice>& known_rough) {
  if (!start && !known_rough && !takes_any_size_ && goal_.hardware.library.keeps_ops_whole) {
    const KernelSizes sizes = kernel_sizes(goal_, group_, false);
    const TileChoice whole{{sizes.w.most(), sizes.h.most(), sizes.k.most()}};
    const Score score = judge_.score(whole, Score::worst().cycles);
    if (score.is_finite()) return {whole, score};
  }
  // Buildable tiles are few, and differ so much that the best three are each worth a climb.
  const std::size_t climbs = takes_any_size_ ? 1 : 3;
  if (known_rough && climbs == 1) {
    ratings_.adopt(*known_rough);
  } else {
    rough(start || !known_rough ? start : known_rough->choice);
  }
  space_->seed_finely();
  std::vector<RatedChoice> leaders =
      climbs == 1 ? std::vector{ratings_.best()} : ratings_.ranking();
  // One tile in several orders or clusters would climb to the same place each time.
  std::set<Granularity> tiles;
  std::erase_if(leaders, [&](const RatedChoice& one) {
    return !tiles.insert(one.choice.granularity).second;
  });
  leaders.resize(ratings_.best().score.is_finite() ? std::min(leaders.size(), climbs) : 0);
  for (const RatedChoice& leader : leaders) climb_from(leader, space_->rounds());
  return takes_any_size_ && !judge_.may_sample() ? ratings_.best() : best_confirmed(start);
}

RatedChoice Mapper::best_of(const std::vector<TileChoice>& known, Seeds seeds) {
  for (const TileChoice& choice : known) ratings_.rate(choice);
  if (seeds == Seeds::kAlways || !ratings_.best().score.is_finite()) space_->seed_hastily();
  return ratings_.best();
}

RatedChoice Mapper::climbed(const RatedChoice& from) {
  if (!from.score.is_finite()) return from;
  ratings_.adopt(from);
  climb_from(from, {kBoldMoves});
  return ratings_.best();
}

RatedChoice Mapper::confirmed(const RatedChoice& rated) {
  const Score score = judge_.score(rated.choice, Score::worst().cycles);
  if (score.is_finite()) return {rated.choice, score};
  climbed(rated);
  return best_confirmed(rated.choice);
}

void Mapper::climb_from(const RatedChoice& leader, const std::vector<TileMoves>& rounds) {
  climb(
      leader, rounds.size(),
      [&](const TileChoice& at, std::size_t round) {
        return space_->neighbours(at, rounds[round]);
      },
      [&](const std::vector<TileChoice>& choices) {
        std::vector<Score> scores;
        scores.reserve(choices.size());
        for (const TileChoice& choice : choices) scores.push_back(ratings_.rate(choice));
        return scores;
      });
}

// The ratings saw only some of the steps. Tiles of any size differ so little that samples may rank
// them wrongly, so a few are costed in full.
RatedChoice Mapper::best_confirmed(const std::optional<TileChoice>& start) {
  std::vector<RatedChoice> leaders = ratings_.ranking();
  if (start && takes_any_size_ && !leaders.empty()) leaders.insert(leaders.begin(), {*start});
  RatedChoice best;
  std::set<TileChoice> tried;
  for (const RatedChoice& leader : leaders) {
    const std::size_t enough = !takes_any_size_ ? 1 : ratings_.is_out_of_time() ? 2 : 4;
    if (best.score.is_finite() && tried.size() >= enough) break;
    if (!tried.insert(leader.choice).second) continue;
    const Score score = judge_.score(leader.choice, best.score.cycles);
    if (score.is_finite() && score.beats(best.score)) best = {leader.choice, score};
  }
  return best;
}

std::vector<RatedChoice> Mapper::finalists() {
  constexpr std::size_t kMostFinalists = 48;
  const RatedChoice best = refined();
  if (!best.score.is_finite()) return {};
  const auto size_class = [](const TileChoice& choice) {
    const auto log = [](std::int64_t size) { return std::bit_width<std::uint64_t>(size - 1); };
    const auto [w, h, k, batch, line] = choice.granularity;
    return std::array{log(w),
                      log(h),
                      log(k),
                      log(batch),
                      log(choice.split),
                      log(choice.cluster.size()),
                      log(choice.resident_tiles.value_or(1))};
  };
  std::vector<RatedChoice> chosen{best};
  std::set classes{size_class(best.choice)};
  for (const RatedChoice& rated : ratings_.ranking()) {
    if (chosen.size() < kMostFinalists && classes.insert(size_class(rated.choice)).second)
      chosen.push_back(rated);
  }
  return chosen;
}

std::vector<RatedChoice> Mapper::rated_around(const TileChoice& centre, const TileMoves& moves) {
  Ratings near(judge_, false, {});
  for (const TileChoice& choice : space_->neighbours(centre, moves)) near.rate(choice);
  return near.ranking();
}

std::vector<TileChoice> Mapper::around(const TileChoice& centre, std::size_t most,
                                       const TileMoves& moves) {
  std::vector<TileChoice> choices;
  for (const RatedChoice& rated : rated_around(centre, moves)) {
    if (choices.size() < most && judge_.score(rated.choice, Score::worst().cycles).is_finite())
      choices.push_back(rated.choice);
  }
  return choices;
}

}  // namespace tilesim
