#include <gmock/gmock.h>

#include <deque>
#include <random>
#include <set>

#include "models/cache/cache_directory.h"

namespace tilesim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A cache of 64-byte lines on a memory that notes what it carries, and answers at cycle 100.
class Bench {
 public:
  explicit Bench(std::int64_t lines, Replacement replacement = Replacement::kLru, bool warm = false,
                 LineOrder order = LineOrder::kOfRegion)
      : cache({.capacity = Bytes(64 * lines), .replacement = replacement, .starts_warm = warm},
              order) {}

  std::vector<std::int32_t> writers;  // of the lines that were written back

  Service access(const Region& region, Direction direction = Direction::kRead,
                 std::int32_t id = 0) {
    fetched.clear();
    written.clear();
    accesses = 0;
    return cache.access(region, direction, id,
                        [&](const Region& lines, Direction way, std::int32_t of) {
                          if (way == Direction::kWrite) writers.push_back(of);
                          ++accesses;
                          lines.for_each_span([&](Address first, Address end) {
                            for (Address at = first; at < end; at += 64)
                              (way == Direction::kRead ? fetched : written).push_back(at / 64);
                          });
                          return Service{Cycles(10), Cycles(20), Cycles(100)};
                        });
  }

  CacheDirectory cache;
  std::vector<std::int64_t> fetched;
  std::vector<std::int64_t> written;
  int accesses = 0;
};

Region lines(std::int64_t first, std::int64_t count = 1) {
  return Region::of_bytes(64 * first, Bytes(64 * count));
}

TEST(CacheDirectory, FetchesTheWholeLinesOfANarrowTileInOneAccess) {
  Bench bench(16);
  EXPECT_EQ(bench.access(Region::of_bytes(60, Bytes(8), 3, Bytes(256))).moved, Bytes(384));
  EXPECT_THAT(bench.fetched, ElementsAre(0, 1, 4, 5, 8, 9));
  EXPECT_EQ(bench.accesses, 1);
}

TEST(CacheDirectory, FetchesOnlyWhatIsMissing) {
  Bench bench(16);
  bench.access(lines(1, 2));
  EXPECT_EQ(bench.access(lines(0, 4)).cache_hits, Bytes(128));
  EXPECT_THAT(bench.fetched, ElementsAre(0, 3));
}

TEST(CacheDirectory, ARequestForLinesInFlightWaitsForThemAndFetchesNothing) {
  Bench bench(16);
  bench.access(lines(0, 4));
  for (const Region& again : {lines(0, 4), lines(1, 2), lines(1)}) {
    EXPECT_EQ(bench.access(again).done, Cycles(100));
    EXPECT_THAT(bench.fetched, IsEmpty());
  }
}

TEST(CacheDirectory, AWriteReachesMemoryOnlyWhenItsLinesAreEvicted) {
  Bench bench(2);
  EXPECT_EQ(bench.access(lines(0, 2), Direction::kWrite).done, Cycles(0));
  EXPECT_EQ(bench.accesses, 0);
  bench.access(lines(0, 2));
  EXPECT_EQ(bench.accesses, 0);
  EXPECT_EQ(bench.access(lines(5), Direction::kWrite).done, Cycles(20));
  EXPECT_THAT(bench.written, ElementsAre(0, 1));
}

TEST(CacheDirectory, AWarmCacheHoldsWhatIsReadFirst) {
  Bench bench(3, Replacement::kLru, true);
  EXPECT_EQ(bench.access(lines(0, 2)).cache_hits, Bytes(128));
  bench.access(lines(2, 2));
  EXPECT_THAT(bench.fetched, ElementsAre(3));
  bench.access(lines(0));
  EXPECT_THAT(bench.fetched, ElementsAre(0));
}

TEST(CacheDirectory, SingleLinesFollowTheTextbookPolicies) {
  for (const Replacement policy : {Replacement::kLru, Replacement::kFifo}) {
    Bench bench(8, policy);
    std::deque<std::int64_t> held;
    std::mt19937 random(1);
    for (int i = 0; i < 2000; ++i) {
      const std::int64_t line = static_cast<std::int64_t>(random() % 14) * 300;
      const bool hits = std::ranges::count(held, line) > 0;
      ASSERT_EQ(bench.access(lines(line)).cache_hits, Bytes(hits ? 64 : 0)) << i;
      if (hits && policy == Replacement::kFifo) continue;
      std::erase(held, line);
      held.push_back(line);
      if (held.size() > 8) held.pop_front();
    }
  }
}

// A storage tiling that cuts nothing keeps the directory from treating the rows alike.
TEST(CacheDirectory, ATileDoesWhatItsRowsDoOneByOne) {
  std::mt19937 random(3);
  const auto below = [&](std::int64_t most) { return static_cast<std::int64_t>(random() % most); };
  for (int round = 0; round < 40; ++round) {
    const std::int64_t capacity = 8 + below(300), pitch = 64 * (1 + below(12));
    const auto policy = static_cast<Replacement>(round % 2);
    Bench whole(capacity, policy, round % 3 == 0), by_rows(capacity, policy, round % 3 == 0);
    for (int i = 0; i < 200; ++i) {
      Region tile = Region::of_bytes(0, Bytes(32 * (1 + below(8))), 1 + below(12),
                                     Bytes(below(8) == 0 ? 32 * below(30) : pitch));
      tile.offset = pitch * below(40) + 32 * below(pitch / 32);
      const Direction direction = below(3) == 0 ? Direction::kWrite : Direction::kRead;
      const Bytes hits = whole.access(tile, direction).cache_hits;
      tile.tile_run = tile.run;
      tile.tile_rows = 1;
      ASSERT_EQ(by_rows.access(tile, direction).cache_hits, hits);
      ASSERT_EQ(std::tie(whole.fetched, whole.written, whole.accesses),
                std::tie(by_rows.fetched, by_rows.written, by_rows.accesses));
    }
  }
}

TEST(CacheDirectory, RaggedRowsAndWholeRowsTouchTheLinesThatTheyDoOneByOne) {
  std::mt19937 random(4);
  const auto below = [&](std::int64_t most) { return static_cast<std::int64_t>(random() % most); };
  for (int round = 0; round < 60; ++round) {
    const std::int64_t capacity = 100 + below(900);
    const std::int64_t pitch = 16 * (8 + below(40));
    const auto policy = static_cast<Replacement>(round % 2);
    Bench whole(capacity, policy, false, LineOrder::kAny);
    Bench by_rows(capacity, policy);
    for (int i = 0; i < 100; ++i) {
      Region tile = Region::of_bytes(0, Bytes(1 + below(pitch - 1)), 1 + below(20), Bytes(pitch));
      tile.offset = pitch * below(100) + below(pitch - tile.run);
      if (below(3) == 0)
        tile = {.offset = pitch * below(100), .run = pitch * (1 + below(9)), .tensor_row = pitch};
      const Direction direction = below(3) == 0 ? Direction::kWrite : Direction::kRead;
      const Bytes hits = whole.access(tile, direction).cache_hits;

      tile.tile_run = tile.run;
      tile.tile_rows = 1;
      tile.tensor_row = 0;
      ASSERT_EQ(by_rows.access(tile, direction).cache_hits, hits);
      for (Bench* bench : {&whole, &by_rows}) {
        std::ranges::sort(bench->fetched);
        std::ranges::sort(bench->written);
      }
      ASSERT_EQ(std::tie(whole.fetched, whole.written), std::tie(by_rows.fetched, by_rows.written));
    }
  }
}

TEST(CacheDirectory, OverlappingTilesNeverOverfillItOrLoseAWrite) {
  for (const Replacement policy : {Replacement::kLru, Replacement::kFifo}) {
    Bench bench(24, policy);
    std::set<std::int64_t> dirty;
    std::mt19937 random(2);
    const auto below = [&](unsigned most) { return static_cast<std::int64_t>(random() % most); };
    const auto access = [&](const Region& region, Direction direction) {
      bench.access(region, direction);
      for (const std::int64_t line : bench.fetched) ASSERT_FALSE(dirty.contains(line));
      for (const std::int64_t line : bench.written) ASSERT_EQ(dirty.erase(line), 1U);
      ASSERT_LE(bench.cache.held(), Bytes(64 * 24));
    };
    for (int i = 0; i < 2000; ++i) {
      const Region tile =
          Region::of_bytes(below(3000), Bytes(1 + below(300)), 1 + below(8), Bytes(below(700)));
      const bool writes = below(3) == 0;
      tile.for_each_span([&](Address first, Address end) {
        for (Address line = first / 64; writes && line * 64 < end; ++line) dirty.insert(line);
      });
      access(tile, writes ? Direction::kWrite : Direction::kRead);
    }
    access(lines(1000, 24), Direction::kRead);
    EXPECT_THAT(dirty, IsEmpty());
  }
}

TEST(CacheDirectory, CountsTheLinesThatItHasYetToWriteBack) {
  Bench bench(4);
  bench.access(lines(0, 2), Direction::kWrite);
  bench.access(lines(1, 2), Direction::kWrite);
  bench.cache.touch(lines(3), Direction::kWrite, 0);
  EXPECT_EQ(bench.cache.dirty(), Bytes(4 * 64));
  bench.access(lines(10, 4));
  EXPECT_EQ(bench.cache.dirty(), Bytes(0));
  EXPECT_EQ(bench.cache.dirtied(), Bytes(3 * 64));
}

TEST(CacheDirectory, WritesLinesBackUnderTheIdThatMadeThemDirty) {
  for (const Replacement replacement : {Replacement::kLru, Replacement::kFifo}) {
    Bench bench(2, replacement);
    bench.access(lines(0, 2), Direction::kWrite, 7);
    bench.access(lines(0, 1), Direction::kRead, 8);
    bench.access(lines(2, 2), Direction::kRead, 9);
    EXPECT_THAT(bench.writers, testing::AllOf(testing::Not(IsEmpty()), testing::Each(7)));
  }
}

}  // namespace
}  // namespace tilesim
