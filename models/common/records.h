#pragma once

#include <array>
#include <cstdint>

#include "models/common/actions.h"
#include "models/common/box.h"
#include "models/common/region.h"

// What the modules report as they run. A record is made when its times are decided, so it may
// speak of the future, but never of a start before RecordSink::on_time's last time.
namespace tilesim {

enum class Unit : std::uint8_t {
  kMatrix,
  kVector,
  kDram,
  kCache,
  kDma,
  kPort,
  kInterconnect,
  kLink,
  kFirstManagedMemory
};
inline constexpr std::size_t kUnitCount =
    static_cast<std::size_t>(Unit::kFirstManagedMemory) + kMostManagedMemories;

// The bus of a memory that holds tensors.
constexpr Unit unit_of(MemoryId memory) {
  if (!is_managed(memory)) return Unit::kDram;
  return static_cast<Unit>(static_cast<std::size_t>(Unit::kFirstManagedMemory) +
                           managed_index(memory));
}
// All cores use the one; of the others, each core has its own.
constexpr bool is_shared(Unit unit) {
  return unit != Unit::kMatrix && unit != Unit::kVector && unit != Unit::kDma &&
         unit != Unit::kPort;
}

// Cycles for each unit.
struct UnitTimes {
  std::array<Cycles, kUnitCount> times{};

  Cycles& operator[](Unit unit) { return times[static_cast<std::size_t>(unit)]; }
  Cycles operator[](Unit unit) const { return times[static_cast<std::size_t>(unit)]; }
  Cycles longest() const { return std::ranges::max(times); }
  void add(const UnitTimes& other, double factor = 1) {
    for (std::size_t unit = 0; unit < kUnitCount; ++unit) times[unit] += other.times[unit] * factor;
  }
};

// Time that a unit takes beyond moving or computing useful data at its peak rate.
enum class Loss : std::uint8_t {
  kDramLatency,
  kPartialBursts,
  kRowMisses,
  kBankGroups,
  kChannelImbalance,
  kTurnaround,
  kRefresh,
  kCacheLatency,
  kCacheMisses,
  kMemoryLatency,
  kInterconnect,
  kDmaIssue,
  kDmaLink,
  kDmaLatency,
  kDecoder,
  kScratchpadPort,
  kArrayFill,
  kPadding,
  kDrain,
  kWriteOut,
  kAccumulatorPort,
  kThrottling,
  kLaunch,
  kLinkLatency,
  kLinkProtocol,
};
inline constexpr std::size_t kLossCount = static_cast<std::size_t>(Loss::kLinkProtocol) + 1;

// What a task is for. The modules only pass it on.
struct Label {
  std::int32_t id = -1;  // of a tensor for a transfer, of an op for compute
  Box box;
};

// A unit is occupied. What `lost` leaves of the time is useful work.
struct BusyRecord {
  Unit unit{};
  int core = 0;          // that it works for
  std::int32_t id = -1;  // see Label
  Cycles start;
  Cycles end;
  std::array<Cycles, kLossCount> lost{};

  BusyRecord& lose(Loss loss, Cycles cycles) {
    lost[static_cast<std::size_t>(loss)] += cycles;
    return *this;
  }
};

// Data is under way, and occupies no unit.
struct DelayRecord {
  Loss loss{};
  int core = 0;
  Cycles start;
  Cycles end;
};

// How a memory served one access.
struct Service {
  Cycles start;
  Cycles end;   // of its use of the memory
  Cycles done;  // the latency later
  Bytes moved;  // in whole bursts
  Bytes cache_hits;
  std::int64_t row_hits = 0;
  std::int64_t activations = 0;
};

struct TransferRecord {
  int core = 0;
  std::int64_t step = 0;
  Direction direction{};
  bool on_chip = false;  // from another core's scratchpad
  const Label& label;
  const Region& region;
  Cycles start;  // the DMA takes it up
  Cycles done;
  Service service;
  Bytes useful;
  bool from_chips = false;            // over the link between chips
  bool is_copy = false;               // of a multicast that another core asked for
  MemoryId memory = MemoryId::kDram;  // of a load or a store
};

// A piece of a tensor is copied to another memory.
struct CopyRecord {
  const Label& label;
  const Region& region;
  MemoryId to{};
  Cycles start;
  Cycles done;
};

// When the things that a step's compute waits for came, in the order in which it needs them.
struct Readiness {
  Cycles buffer_free;
  Cycles admitted;  // its slices have space
  Cycles dma_done;  // the DMA's own work on the loads
  Cycles memory_done;
  Cycles loaded;
  Cycles output_space;
};

struct ComputeRecord {
  int core = 0;
  std::int64_t step = 0;
  Unit unit{};
  bool is_write_out = false;
  Label label;
  std::int64_t macs = 0;  // useful ones
  Readiness readiness;
  Cycles operands_asked;  // from the scratchpad's port
  Cycles start;
  Cycles end;
};

// A step's slices were in the scratchpad from `admitted` to `freed`.
struct StepRecord {
  int core = 0;
  std::int64_t step = 0;
  Cycles admitted;
  Cycles freed;
  bool waited_for_space = false;
  int slot = 0;
};

// A tile's outputs and accumulators take their space, or one of the two gives it back.
struct TileRecord {
  enum class Event : std::uint8_t { kClaimed, kAccumulatorsFreed, kOutputsFreed };
  int core = 0;
  std::int64_t step = 0;  // one of the tile's
  Event event{};
  Cycles time;
  int slot = 0;
};

// An access reaches the DRAM: a DMA's own, or one that a cache makes for it.
struct DramRecord {
  int core = 0;
  std::int32_t tensor = -1;  // of the DMA's access
  Direction direction{};
  const Region& region;
  Cycles arrival;
  Service service;
};

struct OccupancyRecord {
  int core = 0;
  Cycles time;
  Bytes used;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void on_time(Cycles /*now*/) {}
  virtual void on_busy(const BusyRecord& /*record*/) {}
  virtual void on_delay(const DelayRecord& /*record*/) {}
  virtual void on_transfer(const TransferRecord& /*record*/) {}
  virtual void on_copy(const CopyRecord& /*record*/) {}
  virtual void on_compute(const ComputeRecord& /*record*/) {}
  virtual void on_step(const StepRecord& /*record*/) {}
  virtual void on_tile(const TileRecord& /*record*/) {}
  virtual void on_dram(const DramRecord& /*record*/) {}
  virtual void on_occupancy(const OccupancyRecord& /*record*/) {}
};

// Totals that are kept whether or not anything listens. Those of cores are summed over the cores.
struct Usage {
  UnitTimes busy;
  UnitTimes ahead;  // of that, for copies that only later subgraphs need
  Bytes dram_read;
  Bytes dram_written;
  Bytes cache_hits;
  Bytes cache_misses;
  CoreBytes peak;  // of any core
  Bytes peak_cache;
  Actions actions;  // but for those that follow from the DRAM's bytes and from the time

  void count(Action action, std::int64_t times) { actions[action] += static_cast<double>(times); }
  void count(Action action, Bytes bytes) { count(action, bytes.count()); }

  Cycles& operator[](Unit unit) { return busy[unit]; }
  Cycles operator[](Unit unit) const { return busy[unit]; }
  // Adds `other` so many times. The peak is the larger of the two.
  void add(const Usage& other, double times = 1);
};

// Where modules report. Without a sink they make no records.
struct Probe {
  Usage usage;
  RecordSink* sink = nullptr;

  void delay(Loss loss, int core, Cycles start, Cycles end) const {
    if (sink != nullptr && end > start) sink->on_delay({loss, core, start, end});
  }
};

}  // namespace tilesim
