#include "models/common/region.h"

#include <gmock/gmock.h>

#include <utility>
#include <vector>

namespace tilesim {
namespace {

using Spans = std::vector<std::pair<Address, Address>>;

Spans spans_of(const Region& region) {
  Spans spans;
  region.for_each_span([&](Address first, Address end) { spans.emplace_back(first, end); });
  return spans;
}

TEST(Region, WalksItsLevelsInnermostFirst) {
  Region region = Region::of_bytes(1000, Bytes(4), 2, Bytes(10));
  region.repeat(2, 100);
  EXPECT_EQ(spans_of(region), (Spans{{1000, 1004}, {1010, 1014}, {1100, 1104}, {1110, 1114}}));
  EXPECT_EQ(region.bytes(), Bytes(16));
}

TEST(Region, MovesTileByTileUnderAStorageTiling) {
  Region region = Region::of_bytes(0, Bytes(6), 3, Bytes(10));
  region.tile_run = 4;
  region.tile_rows = 2;
  EXPECT_EQ(spans_of(region), (Spans{{0, 4}, {10, 14}, {4, 6}, {14, 16}, {20, 24}, {24, 26}}));
  EXPECT_EQ(region.runs(), 6);
}

TEST(Region, HalfByteElementsTouchWholeBytes) {
  const Region region{.base = 100, .offset = 1, .run = 2, .element_bits = 4};
  EXPECT_EQ(spans_of(region), (Spans{{100, 102}}));
}

}  // namespace
}  // namespace tilesim
