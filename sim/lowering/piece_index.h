#pragma once

#include <cstddef>
#include <unordered_set>
#include <vector>

#include "sim/lowering/step.h"

namespace tilesim {

// Finds a piece in a list that only grows. Nearly all steps have a handful, and are searched in
// place; a look-up or a long chain has thousands, and is hashed.
class PieceIndex {
 public:
  // Strips differ by the kinds of their axes too; slices don't.
  explicit PieceIndex(bool by_axes) : hashed_(0, Hash{}, Equal{by_axes}), equal_{by_axes} {}

  bool contains(const std::vector<Piece>& list, const Piece& piece) {
    if (list.size() > kMostSearched) return contains_hashed(list, piece);
    for (const Piece& other : list) {
      if (equal_(other, piece)) return true;
    }
    return false;
  }

  // Appends `piece` unless it is there.
  bool add(std::vector<Piece>& list, const Piece& piece) {
    if (contains(list, piece)) return false;
    list.push_back(piece);
    return true;
  }

  // Call when the list has lost a piece.
  void reset() {
    if (!hashed_.empty()) hashed_.clear();
  }

 private:
  static constexpr std::size_t kMostSearched = 16;

  struct Hash {
    std::size_t operator()(const Piece& piece) const;
  };
  struct Equal {
    bool by_axes;
    bool operator()(const Piece& a, const Piece& b) const {
      return a.tensor == b.tensor && a.box == b.box &&
             (!by_axes || (a.rows == b.rows && a.columns == b.columns));
    }
  };

  bool contains_hashed(const std::vector<Piece>& list, const Piece& piece);

  std::unordered_set<Piece, Hash, Equal> hashed_;
  Equal equal_;
};

}  // namespace tilesim
