// A burst that arrives in clock 0 reaches its bank's queue then, and has its first command in
// clock 1. The next burst follows a clock later. A read ends CL + burst = 24 after its command,
// and a write CWL + burst = 19.

#include <gtest/gtest.h>

#include "tests/models/banked/small_device.h"

namespace tilesim {
namespace {

class TimingRules : public testing::Test {
 protected:
  // On a fresh device.
  BankedService read(std::int64_t count, Address step) const {
    BankedTiming dram(device);
    return read_bursts(dram, 0, count, step);
  }

  DramDevice device = small_device();
};

TEST_F(TimingRules, AMissActivatesItsRow) {
  const BankedService service = read(1, 64);
  EXPECT_EQ(service.start, 0);
  EXPECT_EQ(service.done, 1 + 10 + 24);
  EXPECT_EQ(service.activations, 1);
  EXPECT_EQ(service.row_hits, 0);
  EXPECT_EQ(service.latency, 1 + 10 + 20);
  EXPECT_EQ(service.data, 4);
}

TEST_F(TimingRules, AHitFindsTheRowOfAnEarlierTransferOpen) {
  BankedTiming dram(device);
  read_bursts(dram, 0);
  const BankedService service = read_bursts(dram, 64, 1, 64, 99.5);
  EXPECT_EQ(service.start, 99.5);
  EXPECT_EQ(service.done, 100 + 1 + 24);
  EXPECT_EQ(service.row_hits, 1);
  EXPECT_EQ(service.activations, 0);
}

TEST_F(TimingRules, AConflictPrechargesFirst) {
  BankedTiming dram(device);
  read_bursts(dram, 0);
  const BankedService service = read_bursts(dram, kNextRow, 1, 64, 100);
  EXPECT_EQ(service.done, 100 + 1 + 12 + 10 + 24);
  EXPECT_EQ(service.row_stalls, 12);
}

TEST_F(TimingRules, ARowStaysOpenForRas) {
  EXPECT_EQ(read(2, kNextRow).done, 1 + 30 + 12 + 10 + 24);
}

TEST_F(TimingRules, APrechargeWaitsRtpAfterARead) {
  device.timing.ras = 0;
  EXPECT_EQ(read(2, kNextRow).done, 1 + 10 + 6 + 12 + 10 + 24);
}

TEST_F(TimingRules, APrechargeWaitsWrAfterWrittenData) {
  BankedTiming dram(device);
  EXPECT_EQ(write_burst(dram, 0).done, 1 + 10 + 19);
  EXPECT_EQ(write_burst(dram, kNextRow).done, 1 + 10 + 19 + 17 + 12 + 10 + 19);
}

TEST_F(TimingRules, BurstsOfOneGroupAreCcdLApart) {
  device.timing.ccd_l = 6;
  const BankedService service = read(10, 64);
  EXPECT_EQ(service.done, 1 + 10 + 9 * 6 + 24);
  EXPECT_EQ(service.bank_group_stalls, 9 * 2);
  EXPECT_EQ(service.row_hits, 9);
}

TEST_F(TimingRules, BurstsOfTwoGroupsAreCcdSApart) {
  device.timing.ccd_l = 9;
  device.timing.ccd_s = 5;
  EXPECT_EQ(read(4, kNextGroup).done, 1 + 10 + 3 * 5 + 24);
}

TEST_F(TimingRules, ActivationsAreRrdApart) {
  device.timing.rrd_s = 7;
  device.timing.rrd_l = 11;
  EXPECT_EQ(read(2, kNextGroup).done, 1 + 7 + 10 + 24);
  EXPECT_EQ(read(2, kNextBank).done, 1 + 11 + 10 + 24);
}

TEST_F(TimingRules, TheFifthActivationWaitsForFaw) {
  device.timing.faw = 50;
  EXPECT_EQ(read(4, kNextGroup).done, 1 + 10 + 3 * 4 + 24);
  EXPECT_EQ(read(5, kNextGroup).done, 1 + 50 + 10 + 24);
}

TEST_F(TimingRules, AWriteLeavesTheBusFreeForRtrsAfterARead) {
  BankedTiming dram(device);
  EXPECT_EQ(read_bursts(dram, 0).done, 35);
  const BankedService service = write_burst(dram, 64);
  EXPECT_EQ(service.done, 35 + 2 + 4);
  EXPECT_EQ(service.turnaround, 2);
}

TEST_F(TimingRules, AReadWaitsWtrAfterWrittenData) {
  for (const auto& [address, wtr] : {std::pair{Address{64}, 9}, std::pair{kNextGroup, 3}}) {
    BankedTiming dram(device);
    EXPECT_EQ(write_burst(dram, 0).done, 30);
    EXPECT_EQ(read_bursts(dram, address, 1, 64, 12).done, 30 + wtr + 24);
  }
}

TEST_F(TimingRules, AReadOvertakesABufferedWrite) {
  BankedTiming dram(device);
  write_burst(dram, 0);
  // The read goes in clock 11, the write in 22: the bus turns once, and without tWTR.
  EXPECT_EQ(read_bursts(dram, 64).done, 22 + 19);
}

TEST_F(TimingRules, AnotherRankWaitsRtrs) {
  device.ranks = 2;
  const BankedService service = read(2, kNextRank);
  EXPECT_EQ(service.done, 1 + 10 + 4 + 2 + 24);
  EXPECT_EQ(service.turnaround, 2);
}

TEST_F(TimingRules, EachRankHasItsOwnActivationLimits) {
  device.ranks = 2;
  device.timing.rrd_s = device.timing.rrd_l = 40;
  EXPECT_EQ(read(2, kNextRank).done, 1 + 10 + 4 + 2 + 24);
}

TEST_F(TimingRules, ARefreshClosesRowsAndBlocksTheBanks) {
  device.timing.refi = 1000;
  BankedTiming dram(device);
  read_bursts(dram, 0);
  const BankedService service = read_bursts(dram, 64, 1, 64, 1050);
  EXPECT_EQ(service.done, 1000 + 12 + 200 + 10 + 24);
  EXPECT_EQ(service.activations, 1);
  EXPECT_EQ(service.refresh, 1212 - 1051);
}

TEST_F(TimingRules, ARefreshInterruptsATransfer) {
  device.timing.refi = 1000;
  BankedTiming dram(device);
  // Reads go in clocks 991, 995 and 999. The row may close in 981 + tRAS.
  const BankedService service = read_bursts(dram, 0, 4, 64, 980);
  EXPECT_EQ(service.done, 981 + 30 + 12 + 200 + 10 + 24);
  EXPECT_EQ(service.activations, 2);
}

TEST_F(TimingRules, RefreshesKeepTheirBeatThroughALongIdleTime) {
  device.timing.refi = 1000;
  BankedTiming dram(device);
  read_bursts(dram, 0);
  EXPECT_EQ(read_bursts(dram, 0, 1, 64, 1e15 + 50).done, 1e15 + 200 + 10 + 24);
  EXPECT_EQ(read_bursts(dram, 0, 1, 64, 2e15 + 500).done, 2e15 + 500 + 1 + 10 + 24);
}

TEST_F(TimingRules, APartlyUsedBurstCostsAWholeOne) {
  BankedTiming dram(device);
  // Bytes 60 to 67 and 76 to 83: the second burst is asked for twice.
  const BankedService service =
      dram.serve(Region::of_bytes(60, Bytes(8), 2, Bytes(16)), Direction::kRead, 0);
  EXPECT_EQ(service.bursts, 3);
  EXPECT_EQ(service.done, 1 + 10 + 2 * 4 + 24);
}

TEST_F(TimingRules, AnEmptyTransferTakesNoTime) {
  BankedTiming dram(device);
  const BankedService service = dram.serve(Region::of_bytes(5, Bytes(0)), Direction::kRead, 7);
  EXPECT_EQ(service.bursts, 0);
  EXPECT_EQ(service.done, 7);
}

TEST_F(TimingRules, AddressesWrapAtTheCapacity) { EXPECT_EQ(read(2, kNextRank).activations, 1); }

TEST_F(TimingRules, AHitOvertakesAConflictOnlyWithinTheBankQueue) {
  Region back_and_forth = Region::of_bytes(0, Bytes(64), 2, Bytes(kNextRow));
  back_and_forth.repeat(2, 64);
  const BankedService far_sighted = BankedTiming(device).serve(back_and_forth, Direction::kRead, 0);
  EXPECT_EQ(far_sighted.activations, 2);
  EXPECT_EQ(far_sighted.done, 1 + 42 + 10 + 4 + 24);
  device.bank_queue = 1;
  const BankedService in_order = BankedTiming(device).serve(back_and_forth, Direction::kRead, 0);
  EXPECT_EQ(in_order.activations, 4);
  EXPECT_EQ(in_order.done, 1 + 3 * 42 + 10 + 24);
}

TEST_F(TimingRules, AFullQueueHoldsUpOtherChannels) {
  device.channels = 2;
  device.bank_queue = 1;
  const auto other_channel_done = [&](std::int64_t read_queue) {
    device.read_queue = read_queue;
    BankedTiming dram(device);
    read_bursts(dram, 0, 4, kNextRow);
    return read_bursts(dram, kNextRank).done;
  };
  EXPECT_EQ(other_channel_done(4), 35);
  // The fourth burst enters once the third has moved on, which is when the second is read.
  EXPECT_EQ(other_channel_done(1), (1 + 42 + 10) + 1 + 35);
}

TEST_F(TimingRules, ChannelsWorkSideBySide) {
  using enum AddressField;
  device.channels = 4;
  device.mapping = {kChannel, kColumn, kBankGroup, kBank, kRow};
  const BankedService spread =
      BankedTiming(device).serve(Region::of_bytes(0, Bytes(512)), Direction::kRead, 0);
  EXPECT_EQ(spread.done, 1 + 10 + 4 + 24);
  EXPECT_EQ(spread.activations, 4);
  EXPECT_EQ(spread.channel_imbalance, 0);
  const BankedService in_one = read(8, 256);
  EXPECT_EQ(in_one.done, 1 + 10 + 7 * 4 + 24);
  EXPECT_EQ(in_one.data, 8);
  EXPECT_EQ(in_one.channel_imbalance, 24);
}

TEST_F(TimingRules, ASecondTransferHidesItsLatencyBehindTheFirst) {
  BankedTiming dram(device);
  const double first_done = read_bursts(dram, 0, 8).done;
  const BankedService second = read_bursts(dram, kNextGroup, 8);
  EXPECT_EQ(second.start, first_done);
  EXPECT_EQ(second.done, 1 + 10 + 15 * 4 + 24);
  EXPECT_EQ(second.latency, 0);
}

// These overflow the queues, so their ends are estimated.
TEST_F(TimingRules, LongTransfersRunAtTheRateOfTheirBottleneck) {
  EXPECT_EQ(read(100, 64).done, 1 + 10 + 99 * 4 + 24);
  EXPECT_EQ(read(60, kNextRow).done, 1 + 59 * 42 + 10 + 24);
  device.timing.ccd_l = 6;
  EXPECT_EQ(read(100, 64).done, 1 + 10 + 99 * 6 + 24);
}

}  // namespace
}  // namespace tilesim
