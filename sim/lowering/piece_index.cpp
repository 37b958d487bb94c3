#include "sim/lowering/piece_index.h"

#include <string_view>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {

std::size_t PieceIndex::Hash::operator()(const Piece& piece) const {
  const std::string_view bytes(reinterpret_cast<const char*>(&piece.box), sizeof piece.box);
  return std::hash<std::string_view>{}(bytes) + index_of(piece.tensor);
}

bool PieceIndex::contains_hashed(const std::vector<Piece>& list, const Piece& piece) {
  if (std::ssize(list) > limits::kPiecesPerStep) {
    refuse(
        "one step needs more than the limit of {} slices or strips; use smaller tiles, or fuse "
        "less",
        with_commas(limits::kPiecesPerStep));
  }
  hashed_.insert(list.begin() + std::ssize(hashed_), list.end());
  return hashed_.contains(piece);
}

}  // namespace tilesim
