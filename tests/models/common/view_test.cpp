#include "models/common/view.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace tilesim {
namespace {

Box rectangle(Range rows, Range columns) {
  Box box;
  box[kRowAxis] = rows;
  box[kColumnAxis] = columns;
  return box;
}

View plane_view(std::int64_t row_stride, std::int64_t column_stride, int pack = 1) {
  View view{.pack = pack};
  view.stride[kRowAxis] = row_stride;
  view.stride[kColumnAxis] = column_stride;
  return view;
}

std::vector<std::int64_t> offsets_in_copy_order(const Region& region) {
  std::vector<std::int64_t> offsets(region.elements().count());
  region.for_each_run([&](std::int64_t offset, std::int64_t length, std::int64_t position) {
    for (std::int64_t i = 0; i < length; ++i) offsets[position + i] = offset + i;
  });
  return offsets;
}

TEST(View, APackedStrideIsForOneStepOfK) {
  // Element (6, 3) with packs of 4 and a pitch of 10: 4 * 10 + 3 * 4 + 2.
  EXPECT_EQ(plane_view(10, 4, 4).offset_of(rectangle({6, 1}, {3, 1}).origin()), 54);
}

TEST(View, FullRowsAreOneRun) {
  EXPECT_EQ(plane_view(10, 1).region(rectangle({2, 3}, {0, 10})).runs(), 1);
  EXPECT_EQ(plane_view(12, 1).region(rectangle({2, 3}, {0, 10})).runs(), 3);
}

TEST(View, ColumnMajorRunsGoDownTheColumns) {
  const Region region = plane_view(1, 20).region(rectangle({2, 3}, {1, 2}));
  EXPECT_THAT(offsets_in_copy_order(region), testing::ElementsAre(22, 23, 24, 42, 43, 44));
}

TEST(View, ATilingsWidthBoundsTheRuns) {
  const Region region = plane_view(128, 1).region(rectangle({0, 16}, {0, 128}), Tiling{8, 32});
  EXPECT_EQ(region.runs(), 16 * 4);
  region.for_each_run([](std::int64_t /*offset*/, std::int64_t length, std::int64_t /*position*/) {
    EXPECT_EQ(length, 32);
  });
}

TEST(View, ACopyHasEachElementWhereItsOwnViewSays) {
  std::mt19937 random(1);
  const auto upto = [&](int most) { return static_cast<std::int32_t>(random() % most); };
  for (int round = 0; round < 500; ++round) {
    const int pack = 1 + upto(4);
    const View view =
        pack == 1 && upto(2) == 0 ? plane_view(1, 20) : plane_view(16 + upto(3), pack, pack);
    const Box box = rectangle({upto(8), 1 + upto(8)}, {upto(8), 1 + upto(8)});
    const std::optional<Tiling> tiling =
        upto(2) == 0 ? std::optional(Tiling{1 + upto(4), 1 + upto(4)}) : std::nullopt;
    const std::vector<std::int64_t> copied = offsets_in_copy_order(view.region(box, tiling));
    const View copy = view.of_copy(box);
    std::multiset<std::int64_t> own;
    box.for_each_index([&](const Index& index) {
      ASSERT_EQ(copied.at(copy.offset_of(index)), view.offset_of(index));
      own.insert(view.offset_of(index));
    });
    std::multiset<std::int64_t> stored;
    for (const auto& [part, part_view] : view.exact_parts(box)) {
      for (const std::int64_t offset : offsets_in_copy_order(part_view.region(part, tiling)))
        stored.insert(offset);
    }
    ASSERT_EQ(stored, own);
  }
}

}  // namespace
}  // namespace tilesim
