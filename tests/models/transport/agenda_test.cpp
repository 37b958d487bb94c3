#include "models/transport/agenda.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "sim/base/child_process.h"

namespace tilesim::test {
namespace {

// An initiator of somebody else's, which looks at a log half way.
class Onlooker : public sc_core::sc_module {
 public:
  Onlooker(const sc_core::sc_module_name& name, const std::vector<std::string>& log)
      : sc_module(name), log_(log) {
    SC_THREAD(look);
  }

  std::size_t entries_seen = 0;

 private:
  SC_HAS_PROCESS(Onlooker);

  void look() {
    wait(15, sc_core::SC_NS);
    entries_seen = log_.size();
  }

  const std::vector<std::string>& log_;
};

std::string run_beside_onlooker() {
  std::vector<std::string> log;
  Onlooker onlooker("onlooker", log);
  Agenda agenda("agenda", Timebase(sc_core::sc_time(1, sc_core::SC_NS)));
  const auto note = [&](const char* who) {
    log.push_back(who + std::to_string(std::lround(agenda.time().now().count())));
  };
  Agenda::Method a(agenda, [&] { note("a"); });
  Agenda::Event for_a(a);
  Agenda::Method b(agenda, [&] {
    note("b");
    for_a.notify();
  });
  Agenda::Event early(b);
  Agenda::Event late(b);
  late.notify_at(agenda.time().tick(Cycles(20)));
  // Only the earliest of these holds.
  for (const double time : {12, 10, 30}) early.notify_at(agenda.time().tick(Cycles(time)));
  for_a.notify_next_round();

  sc_core::sc_start();
  return fmt::format("{}; {} seen; ends at {}", fmt::join(log, " "), onlooker.entries_seen,
                     sc_core::sc_time_stamp().to_string());
}

TEST(Agenda, WakesInOrderOfTimeAndRunsAheadOfNoOtherProcess) {
  EXPECT_EQ(run_in_child(run_beside_onlooker), "a0 b10 a10 b20 a20; 3 seen; ends at 20 ns");
}

}  // namespace
}  // namespace tilesim::test
