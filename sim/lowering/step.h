#pragma once

#include <cstdint>
#include <vector>

#include "sim/schedule/tile_grid.h"
#include "sim/workload/workload.h"

namespace tilesim {

// An amount of data, in both of the units that it is reported in.
struct Volume {
  Elements elements;
  Bytes bytes;

  static Volume of(Elements elements, int bits) { return {elements, bytes_of(elements, bits)}; }
  Volume& operator+=(const Volume& other) { return *this = *this + other; }
  friend Volume operator+(const Volume& a, const Volume& b) {
    return {a.elements + b.elements, a.bytes + b.bytes};
  }
};

// A box of a tensor. `rows` and `columns` say which axis of the tile its own descend from.
struct Piece {
  TensorId tensor{};
  Follows rows = Follows::kRows;
  Follows columns = Follows::kColumns;
  bool is_new = true;  // the step before did not have it
  Box box;
};

// One op's share of a step.
struct Task {
  const Op* op = nullptr;
  Piece result;
  Range k;
  bool is_strip = false;
};

struct Step {
  std::int64_t tile = 0;   // its number in the grid
  std::int64_t index = 0;  // among the tile's steps
  std::int64_t count = 1;

  std::vector<Piece> slices;    // held; the new ones are loaded
  std::vector<Piece> resident;  // read from retained tensors
  std::vector<Piece> strips;    // asked for; the new ones are made
  std::vector<Task> tasks;      // producers first

  // The same in all the steps of a tile.
  std::vector<Piece> outputs;  // live, and not retained: stored in the last step
  Volume output_space;
  Volume accumulator_space;  // beyond the output tiles that they are paired with

  std::int64_t loads = 0;
  Volume loaded;
  Volume stored;
  Volume slice_space;
  Bytes new_slice_space;

  bool is_first() const { return index == 0; }
  bool is_last() const { return index + 1 == count; }
};

}  // namespace tilesim
