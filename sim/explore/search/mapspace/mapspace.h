#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "sim/explore/search/tile_judge.h"

// The choices that a group's kernel has, and which of them are neighbours.
namespace tilesim {

enum class TileMove : std::uint8_t {
  kResize,  // one size by a factor of two or four, alone or traded against another
  kResizeFinely,
  // That side a little, and another as far as it then fits.
  kTradeWidth,
  kTradeHeight,
  kTradeDepth,
  kFillDepth,  // k as far as it fits
  kReorder,    // the tiles, or the outputs
  kSplit,
  kShareCores,  // in clusters, or among resident tiles
  kFewerBuffers,
  kMoreBuffers,  // than the config's, which only advice proposes
};
using TileMoves = std::vector<TileMove>;

// Those that change a kernel enough to be worth a simulation.
inline const TileMoves kBoldMoves{TileMove::kResize, TileMove::kReorder, TileMove::kShareCores,
                                  TileMove::kSplit, TileMove::kFewerBuffers};

// The quick scores of the choices that have been tried.
class Ratings {
 public:
  // If it `prunes`, a choice that does not beat the best so far gets the worst score.
  Ratings(TileJudge& judge, bool prunes, std::function<bool()> must_stop)
      : judge_(judge), prunes_(prunes), must_stop_(std::move(must_stop)) {}

  Score rate(const TileChoice& choice);
  void adopt(const RatedChoice& rated);
  const RatedChoice& best() const { return best_; }
  // Those that fit, best first.
  std::vector<RatedChoice> ranking() const;
  bool is_out_of_time() const { return best_.score.is_finite() && must_stop_ && must_stop_(); }

 private:
  TileJudge& judge_;
  bool prunes_;
  std::function<bool()> must_stop_;
  std::map<TileChoice, Score> rated_;
  RatedChoice best_;
};

class Mapspace {
 public:
  virtual ~Mapspace() = default;

  // Rates the choices that a search starts from: a few, and then more.
  virtual void seed() = 0;
  // Fewer still, for a climb that follows.
  virtual void seed_hastily() { seed(); }
  virtual void seed_finely() {}
  // The moves of each round of a climb.
  virtual std::vector<TileMoves> rounds() const = 0;
  // They may not all fit.
  std::vector<TileChoice> neighbours(const TileChoice& centre, const TileMoves& moves);

 protected:
  Mapspace(const Goal& goal, TileJudge& judge, Ratings& ratings)
      : goal_(goal), judge_(judge), ratings_(ratings) {}

  virtual void add_neighbours(const TileChoice& centre, TileMove move,
                              std::vector<TileChoice>& to) = 0;

  const Goal& goal_;
  TileJudge& judge_;
  Ratings& ratings_;
};

// The tiles that a vendor's library can build, with a batch, a split, an order and a depth.
std::unique_ptr<Mapspace> buildable_tiles(const Goal& goal, const Group& group, TileJudge& judge,
                                          Ratings& ratings);
// Tiles of any size, as a contest problem allows. The best are as large as fit.
std::unique_ptr<Mapspace> any_tiles(const Goal& goal, const Group& group, TileJudge& judge,
                                    Ratings& ratings);

}  // namespace tilesim
