#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/explore/search/mapspace/mapspace.h"

namespace tilesim {

// Chooses the kernel of one group, which is in order, by the roofline or by the estimate.
class Mapper {
 public:
  enum class Tiles : std::uint8_t {
    kBuildable,
    kAllowed,  // any size where the workload's own rules say what can be built; else the same
  };

  // Once `must_stop` says so, it returns what it has.
  Mapper(const Goal& goal, const Group& group, Tiles tiles = Tiles::kAllowed,
         const std::function<bool()>& must_stop = {});

  // The best of a few seeds, and of `start`. The score is the worst if none fits.
  RatedChoice rough(const std::optional<TileChoice>& start = {});
  // The best that small changes lead to. It is sure to fit, and its score is exact. Give it what
  // rough() gave, if that is known.
  RatedChoice refined(const std::optional<TileChoice>& start = {},
                      const std::optional<RatedChoice>& known_rough = {});
  // The same for a tenth of the work, where the tiles of similar groups are known: the best of
  // those or of a few seeds; one climb from that; and then it, or a neighbour that is sure to fit.
  enum class Seeds : std::uint8_t { kIfNoneFits, kAlways };
  RatedChoice best_of(const std::vector<TileChoice>& known, Seeds seeds = Seeds::kIfNoneFits);
  RatedChoice climbed(const RatedChoice& from);
  RatedChoice confirmed(const RatedChoice& rated);

  // What refined() gives, and then the best of each other size of tile, which may not all fit.
  // Empty if none does.
  std::vector<RatedChoice> finalists();

  // The neighbours of `centre`, which may not all fit; the best first.
  std::vector<RatedChoice> rated_around(const TileChoice& centre,
                                        const TileMoves& moves = kBoldMoves);
  // The first so many valid ones among those.
  std::vector<TileChoice> around(const TileChoice& centre, std::size_t most,
                                 const TileMoves& moves = kBoldMoves);

 private:
  void climb_from(const RatedChoice& leader, const std::vector<TileMoves>& rounds);
  RatedChoice best_confirmed(const std::optional<TileChoice>& start);

  const Goal& goal_;
  const Group& group_;
  bool takes_any_size_;
  TileJudge judge_;
  Ratings ratings_;
  std::unique_ptr<Mapspace> space_;
};

}  // namespace tilesim
