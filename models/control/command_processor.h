#pragma once

#include <deque>
#include <memory>

#include "models/control/copy_engine.h"
#include "models/core/core.h"

namespace tilesim {

// Starts each kernel and each copy of a program once its waits are over.
class CommandProcessor : public sc_core::sc_module {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // No core has work from now until then.
    virtual void on_launch(Cycles until) = 0;
    // The oldest subgraph has ended.
    virtual void on_subgraph_end(bool next_has_begun) = 0;
  };
  struct Units {
    std::deque<Core>& cores;
    CopyEngine& copies;
    Scoreboard& scoreboard;
  };

  CommandProcessor(const sc_core::sc_module_name& name, Agenda& agenda, Program& program,
                   Units units, Listener& listener);

  bool has_finished() const { return window_.empty(); }

 private:
  struct PendingKernel {
    enum class State : std::uint8_t { kWaiting, kLaunching, kLaunched, kRunning, kEnded };
    std::unique_ptr<KernelRun> run;
    State state = State::kWaiting;
    Cycles starts;
  };
  struct PendingSubgraph {
    std::vector<PendingKernel> kernels;
    std::vector<CopyTask> copies;
    std::vector<Wait> ends_after;
  };
  using State = PendingKernel::State;

  void wake();
  void fill_window();
  void open_next_subgraph();
  void end_drained_kernels();
  void close_ended_subgraphs();
  void issue_ready_tasks();
  void report_launch();
  bool start_launched_kernels();
  template <class Visit>
  void for_each_kernel(State state, const Visit& visit);

  Timebase time_;
  Agenda::Method method_;
  Agenda::Event advanced_{method_};
  Program& program_;
  Units units_;
  Listener& listener_;
  std::deque<PendingSubgraph> window_;
  TimedQueue<PendingKernel*> launches_;
  bool has_begun_ = false;
  bool cores_fell_idle_ = true;
};

}  // namespace tilesim
