#pragma once

#include <functional>
#include <map>

#include "models/common/program.h"
#include "models/common/value_store.h"
#include "models/control/scoreboard.h"
#include "models/transport/memory_sockets.h"
#include "models/transport/timed_queue.h"

namespace tilesim {

// The chip's own DMA, which copies whole tensors between memories while the cores work. It has one
// small piece under way at a time, so the cores' transfers pass it.
class CopyEngine : public sc_core::sc_module {
 public:
  using ValuesOf = std::function<ValueStore&(MemoryId)>;

  // `number` stands for it where a core's would, and is one past the last of those.
  CopyEngine(const sc_core::sc_module_name& name, Agenda& agenda, std::size_t managed, int number,
             Scoreboard& scoreboard, ValuesOf values_of, Probe& probe);

  MemorySockets memories;  // for the caller to bind

  void enqueue(const CopyTask& task);
  // Any other copy is made ahead of need.
  void set_awaited(const std::vector<Wait>& copies) { awaited_ = copies; }

 private:
  struct Copy {
    CopyTask task;
    Bytes issued;
    Cycles done;
  };

  void wake();
  void issue_piece();

  Timebase time_;
  Agenda::Method method_;
  Agenda::Event free_{method_};
  int number_;
  Scoreboard& scoreboard_;
  ValuesOf values_of_;
  Probe& probe_;
  std::multimap<std::int64_t, Copy> queue_;  // by deadline
  std::vector<Wait> awaited_;
  TimedQueue<CopyTask> arrivals_;
  Cycles busy_until_;
  Bytes piece_{256};
};

}  // namespace tilesim
