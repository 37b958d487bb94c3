#pragma once

#include <unordered_map>
#include <vector>

#include "models/timing/task_timing.h"
#include "models/transport/memory_sockets.h"
#include "models/transport/timed_queue.h"

namespace tilesim {

struct DmaJob;

// Hears how its jobs get on.
class DmaClient {
 public:
  enum class Progress : std::uint8_t { kLeftScratchpad, kArrived };

  virtual ~DmaClient() = default;
  virtual void on_dma(const DmaJob& job, Progress progress) = 0;
};

// A step's loads, or its stores.
struct DmaJob {
  const std::vector<TransferTask>* tasks = nullptr;  // not empty
  std::int64_t step = 0;
  bool moves_values = false;
  // Work out all descriptors now, so that their values have moved when the call returns.
  bool at_once = false;
  bool waits_for_cores = false;  // its next task is a multicast that has not begun
  int slot = 0;                  // of the resident tile that it is for
  std::size_t next_task = 0;
  DmaClient* client = nullptr;
  void* owner = nullptr;

  // The answer: when the last descriptor left the engine, left the memory, and arrived.
  Cycles engine_done;
  Cycles memory_done;
  Cycles done;

  std::vector<std::vector<double>> values_under_way;  // of each task
};

class Dma;

// A load that feeds several cores, from when the first of their DMAs comes to it until it begins.
struct Multicast {
  struct Receiver {
    Dma* dma;
    DmaJob* job;
  };
  std::vector<Receiver> receivers;
  int arrived = 0;
  Cycles start;
};
// All of a chip's, by TransferTask::multicast.
using Multicasts = std::unordered_map<std::uint64_t, Multicast>;

// The copy engine between memory and a scratchpad. It works through descriptors in order, and does
// not wait for one to arrive before it issues the next. Values are read when a transfer is issued
// and written when it arrives, so a reader that comes too early does not find them. A multicast
// begins when all its receivers have come to it. Until then stores, and the loads of other resident
// tiles, may pass it.
class Dma : public sc_core::sc_module {
 public:
  Dma(const sc_core::sc_module_name& name, Agenda& agenda, const DmaParameters& parameters,
      Bandwidth port, std::size_t managed_memories, int core, Probe& probe);

  MemorySockets memories;
  MemoryInitiator interconnect;
  MemoryInitiator chips;
  MemoryInitiator scratchpad;
  Multicasts* multicasts = nullptr;

  void enqueue(DmaJob& job, Cycles now);

 private:
  enum class Event : std::uint8_t { kEngineFree, kMulticastBegins, kLeftScratchpad, kArrived };
  struct Alarm {
    DmaJob* job;
    Event event;
  };

  void wake();
  void issue_queue(Cycles now);
  void join_multicast(DmaJob& job, Cycles now);
  void begin_multicast(const DmaJob& job);
  Service transfer(DmaJob& job, const Region& region, Cycles start, const Service* multicast);
  bool finish_task(DmaJob& job);
  void move_values(const TransferTask& task, Direction direction, std::vector<double>& values);
  void deliver_values(DmaJob& job);
  void report_engine(const TransferTask& task, Cycles start, Cycles streaming) const;

  Timebase time_;
  Agenda::Method method_;
  DmaParameters parameters_;
  bool port_takes_time_;
  int core_;
  Probe& probe_;
  TimedQueue<Alarm> alarms_;
  std::vector<DmaJob*> queue_;  // there are only a few
  Cycles engine_free_;
  bool waits_for_engine_ = false;
};

}  // namespace tilesim
