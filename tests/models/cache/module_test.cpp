#include <gtest/gtest.h>

#include "models/cache/cache.h"
#include "models/dram/dram.h"
#include "sim/base/child_process.h"

namespace tilesim {
namespace {

// Someone else's initiator, which knows only the generic payload. A cycle is a nanosecond.
struct PlainUser : sc_core::sc_module {
  explicit PlainUser(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.bind(cache.socket);
    cache.memory.socket.bind(dram.socket);
  }

  std::string timed(tlm::tlm_command command, std::uint64_t address, std::string bytes) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(bytes.data()));
    payload.set_data_length(static_cast<unsigned>(bytes.size()));
    sc_core::sc_time delay;
    socket->b_transport(payload, delay);
    sc_core::sc_start(delay);
    return delay.to_string() + " " + bytes.substr(0, 2).c_str() + ";";
  }

  Timebase time{sc_core::sc_time(1, sc_core::SC_NS)};
  Probe probe;
  tlm_utils::simple_initiator_socket<PlainUser> socket{"socket"};
  Cache cache{"cache", time, {Bytes(1024), Bytes(64), {Bandwidth(4), Cycles(10)}}, probe};
  Dram dram{"dram", time, {Bandwidth(2), Cycles(100)}, probe};
};

// A hit takes 8 / 4 + 10 cycles, and a miss 64 / 2 + 100 + 10.
TEST(CacheModule, ServesPlainPayloads) {
  const std::string log = run_in_child([] {
    PlainUser user("user");
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    std::string all = user.timed(tlm::TLM_WRITE_COMMAND, 0, "abcdefgh");
    for (const std::uint64_t address : {2, 64, 72})
      all += user.timed(tlm::TLM_READ_COMMAND, address, "........");
    return all;
  });
  EXPECT_EQ(log, "12 ns ab;12 ns cd;142 ns ;12 ns ;");
}

TEST(Interleaving, DelaysAnAccessByTheOtherCoresLoad) {
  // The window is 5 x 128 KiB at 128 KiB a cycle: 5 cycles.
  Interleaving memory(5, Bandwidth(128 << 10));
  EXPECT_EQ(memory.delay(7, Cycles(2.5), Cycles(0)), Cycles(0));
  EXPECT_DOUBLE_EQ(memory.delay(0, Cycles(1), Cycles(0)).count(), 4 * 0.5);
  EXPECT_DOUBLE_EQ(memory.delay(0, Cycles(1), Cycles(5)).count(), 4 * 0.5 / std::exp(1));
}

TEST(Interleaving, HasNoMoreStreamsThanCores) {
  Interleaving memory(100, Bandwidth(128 << 10));
  memory.delay(0, Cycles(100), Cycles(0));
  EXPECT_EQ(memory.delay(1, Cycles(3), Cycles(0)), Cycles(3));
}

}  // namespace
}  // namespace tilesim
