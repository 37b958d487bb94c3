#include "sim/evaluate/engine/platform.h"

#include <cstdlib>
#include <deque>
#include <exception>
#include <memory>

#include "models/cache/cache.h"
#include "models/control/command_processor.h"
#include "models/dram/dram.h"
#include "models/interconnect/interconnect.h"
#include "models/link/chip_link.h"
#include "models/managed/managed_memory.h"
#include "sim/base/error.h"
#include "sim/base/text.h"

// SystemC's library refers to this for its own main(), which we don't use. A program that embeds
// tilesim may bring its own.
extern "C" __attribute__((weak)) int sc_main(int /*argc*/, char* /*argv*/[]) { return 1; }

namespace tilesim {
namespace {

// The cores and what they share, and the account of each subgraph's time.
class Chip : public sc_core::sc_module, private CommandProcessor::Listener {
 public:
  Chip(const sc_core::sc_module_name& name, const Timebase& time, const Hardware& hardware,
       Program& program, Observer* observer)
      : sc_module(name),
        agenda_("agenda", time),
        time_(agenda_.time()),
        observer_(observer),
        probe_{.sink = observer},
        dram_("dram", time_, hardware.dram, probe_),
        interconnect_("interconnect", time_, hardware.interconnect, probe_),
        link_("link", time_, hardware.link.hop, probe_),
        copies_(
            "copy_engine", agenda_, hardware.managed.size(), hardware.cores, scoreboard_,
            [this](MemoryId memory) -> ValueStore& { return values_of(memory); }, probe_),
        commands_("command_processor", agenda_, program, {cores_, copies_, scoreboard_}, *this) {
    link_.dram.socket.bind(dram_.socket);
    if (hardware.cache) {
      const LineOrder order = hardware.dram.device ? LineOrder::kOfRegion : LineOrder::kAny;
      cache_.emplace("cache", time_, *hardware.cache, probe_, order)
          .memory.socket.bind(dram_.socket);
    }
    for (const ManagedMemorySpec& memory : hardware.managed) {
      managed_
          .emplace_back(("memory_" + memory.name).c_str(), time_, managed_memory(managed_.size()),
                        memory.parameters, probe_)
          .interconnect.socket.bind(interconnect_.socket);
    }
    bind(copies_.memories, dram_);
    const CoreParameters parameters{hardware.scratchpad, hardware.dma,    hardware.compute,
                                    hardware.sequencer,  program.lanes(), managed_.size()};
    for (int number = 0; number < hardware.cores; ++number) {
      Core& core = cores_.emplace_back(fmt::format("core{}", number).c_str(), agenda_, parameters,
                                       number, scratchpad_contents_, probe_);
      bind(core.dma.memories, cache_ ? static_cast<MemoryTarget&>(*cache_) : dram_);
      core.dma.interconnect.socket.bind(interconnect_.socket);
      core.dma.chips.socket.bind(link_.socket);
      core.dma.multicasts = &multicasts_;
    }
  }

  ValueStore& values_of(MemoryId memory) {
    return is_managed(memory) ? managed_[managed_index(memory)].values() : dram_.values();
  }
  void swap_values(MemoryValues& values) {
    const auto end = static_cast<std::size_t>(managed_memory(managed_.size()));
    for (auto id = static_cast<std::size_t>(MemoryId::kDram); id < end; ++id)
      std::swap(values_of(static_cast<MemoryId>(id)), values[static_cast<MemoryId>(id)]);
  }

  MachineAccess access() {
    return {[this] { return time_.now(); }, &probe_.usage, cache_ ? &cache_->directory() : nullptr};
  }

  // The kernel returns from a deadlock as it does from a finished run.
  std::vector<SubgraphRun> finished_runs() const {
    std::vector<std::string> waits;
    for (const Core& core : cores_) {
      for (const Sequencer* sequencer : core.running())
        waits.push_back(sequencer->what_it_waits_for());
    }
    if (!commands_.has_finished())
      refuse("deadlock in subgraph {} at cycle {}: {}", runs_.size(),
             with_commas(time_.now().count(), 1), listed(waits, 4));
    return runs_;
  }

 private:
  void bind(MemorySockets& sockets, MemoryTarget& main) {
    sockets[MemoryId::kDram].socket.bind(main.socket);
    for (std::size_t index = 0; index < managed_.size(); ++index)
      sockets[managed_memory(index)].socket.bind(managed_[index].socket);
  }

  void on_launch(Cycles until) override {
    if (observer_ != nullptr) observer_->on_launch(time_.now(), std::max(until, time_.now()));
  }

  void on_subgraph_end(bool next_has_begun) override {
    SubgraphRun run{runs_.empty() ? Cycles(0) : runs_.back().end, time_.now(),
                    std::exchange(probe_.usage, {})};
    run.overlaps_next = next_has_begun;
    // Work that nothing here waited for, such as a write-back, keeps its unit busy into the next.
    for (std::size_t index = 0; index < kUnitCount; ++index) {
      const auto unit = static_cast<Unit>(index);
      const Cycles most =
          run.cycles() * (is_shared(unit) ? 1.0 : static_cast<double>(cores_.size()));
      if (run.usage[unit] > most * (1 + 1e-9))
        probe_.usage[unit] = std::exchange(run.usage[unit], most) - most;
    }
    runs_.push_back(run);
    if (observer_ != nullptr) observer_->end_subgraph(run);
  }

  Agenda agenda_;
  Timebase time_;
  Observer* observer_;
  Probe probe_;
  Scoreboard scoreboard_;
  Contents scratchpad_contents_;
  Dram dram_;
  std::optional<Cache> cache_;
  std::deque<ManagedMemory> managed_;
  Interconnect interconnect_;
  ChipLink link_;
  Multicasts multicasts_;
  std::deque<Core> cores_;
  CopyEngine copies_;
  CommandProcessor commands_;
  std::vector<SubgraphRun> runs_;
};

// The kernel turns what a process throws into a report with only its text. The report's handler
// runs while the exception is still in flight, and so can keep it.
void run_kernel() {
  static std::exception_ptr thrown_in_process;
  sc_core::sc_report_handler::set_handler(
      [](const sc_core::sc_report& report, const sc_core::sc_actions& actions) {
        thrown_in_process = std::current_exception();
        sc_core::sc_report_handler::default_handler(report, actions);
      });
  try {
    sc_core::sc_start();
  } catch (const sc_core::sc_report&) {
    if (thrown_in_process) std::rethrow_exception(thrown_in_process);
    throw;
  }
}

}  // namespace

std::vector<SubgraphRun> run_platform(Program& program, const Hardware& hardware,
                                      MemoryValues& values, Observer* observer,
                                      MachineAccess* access, bool is_last) {
  setenv("SC_COPYRIGHT_MESSAGE", "DISABLE", 1);
  // A context elaborates once, and an earlier segment or an embedding program may have used one.
  sc_core::sc_curr_simcontext = nullptr;
  // A cycle is a million ticks whatever the clock is, so that no period is ever rounded.
  const Timebase time(sc_core::sc_time::from_value(1'000'000));
  auto owned = std::make_unique<Chip>("chip", time, hardware, program, observer);
  Chip& chip = is_last ? *owned.release() : *owned;
  if (access != nullptr) *access = chip.access();
  chip.swap_values(values);
  try {
    run_kernel();
  } catch (const std::overflow_error& past_the_time_limit) {
    throw InputError(past_the_time_limit.what());
  }
  chip.swap_values(values);
  return chip.finished_runs();
}

}  // namespace tilesim
