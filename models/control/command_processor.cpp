#include "models/control/command_processor.h"

namespace tilesim {

CommandProcessor::CommandProcessor(const sc_core::sc_module_name& name, Agenda& agenda,
                                   Program& program, Units units, Listener& listener)
    : sc_module(name),
      time_(agenda.time()),
      method_(agenda, [this] { wake(); }),
      program_(program),
      units_(units),
      listener_(listener),
      launches_(method_) {
  advanced_.notify_next_round();
}

template <class Visit>
void CommandProcessor::for_each_kernel(State state, const Visit& visit) {
  for (PendingSubgraph& subgraph : window_) {
    for (PendingKernel& kernel : subgraph.kernels) {
      if (kernel.state == state) visit(kernel);
    }
  }
}

void CommandProcessor::wake() {
  if (!std::exchange(has_begun_, true)) open_next_subgraph();
  while (const std::optional<PendingKernel*> due = launches_.pop_due())
    (*due)->state = State::kLaunched;
  end_drained_kernels();
  close_ended_subgraphs();
  do {
    issue_ready_tasks();
    report_launch();
  } while (start_launched_kernels());
  units_.scoreboard.watch(advanced_);
}

// One for each lane, and the one that the last of those may prefetch for.
void CommandProcessor::fill_window() {
  while (std::ssize(window_) <= program_.lanes()) {
    std::optional<SubgraphTasks> tasks = program_.next_subgraph();
    if (!tasks) return;
    PendingSubgraph& subgraph = window_.emplace_back(
        PendingSubgraph{{}, std::move(tasks->copies), std::move(tasks->ends_after)});
    for (KernelLaunch& launch : tasks->kernels) {
      subgraph.kernels.push_back({std::make_unique<KernelRun>(
          program_, std::move(launch), static_cast<int>(units_.cores.size()), units_.scoreboard)});
    }
  }
}

void CommandProcessor::open_next_subgraph() {
  fill_window();
  if (window_.empty()) return;
  program_.open_subgraph();
  units_.copies.set_awaited(window_[0].ends_after);
}

void CommandProcessor::end_drained_kernels() {
  for_each_kernel(State::kRunning, [&](PendingKernel& kernel) {
    if (!units_.scoreboard.has_reached({kernel.run->launch.task})) return;
    kernel.state = State::kEnded;
    program_.end_kernel(kernel.run->launch);
    cores_fell_idle_ = true;
  });
}

void CommandProcessor::close_ended_subgraphs() {
  while (!window_.empty() && window_[0].kernels.back().state == State::kEnded &&
         units_.scoreboard.allows(window_[0].ends_after)) {
    window_.pop_front();
    program_.close_subgraph();
    listener_.on_subgraph_end(!window_.empty() && window_[0].kernels[0].state >= State::kRunning);
    open_next_subgraph();
  }
}

void CommandProcessor::issue_ready_tasks() {
  for (PendingSubgraph& subgraph : window_) {
    std::erase_if(subgraph.copies, [&](const CopyTask& copy) {
      if (!units_.scoreboard.allows(copy.waits)) return false;
      units_.copies.enqueue(copy);
      return true;
    });
  }
  for_each_kernel(State::kWaiting, [&](PendingKernel& kernel) {
    const KernelLaunch& launch = kernel.run->launch;
    if (!units_.scoreboard.allows(launch.waits)) return;
    kernel.starts = time_.now() + launch.cost;
    kernel.state = launch.cost == Cycles(0) ? State::kLaunched : State::kLaunching;
    if (kernel.state == State::kLaunching) launches_.push(kernel.starts, &kernel);
  });
}

// A launch that another kernel hides costs nothing.
void CommandProcessor::report_launch() {
  bool is_hidden = false;
  for_each_kernel(State::kRunning, [&](const PendingKernel& /*kernel*/) { is_hidden = true; });
  if (!cores_fell_idle_ || is_hidden) return;
  std::optional<Cycles> until;
  for (const State state : {State::kLaunching, State::kLaunched}) {
    for_each_kernel(state, [&](const PendingKernel& kernel) {
      until = std::min(until.value_or(kernel.starts), kernel.starts);
    });
  }
  if (!until) return;
  cores_fell_idle_ = false;
  listener_.on_launch(*until);
}

bool CommandProcessor::start_launched_kernels() {
  bool started = false;
  for_each_kernel(State::kLaunched, [&](PendingKernel& kernel) {
    if (!units_.scoreboard.allows(kernel.run->launch.starts_after)) return;
    kernel.state = State::kRunning;
    program_.begin_kernel(kernel.run->launch);
    units_.scoreboard.advance(kernel.run->launch.task, Wait::kBegun);
    for (Core& core : units_.cores) core.start(*kernel.run);
    started = true;
  });
  return started;
}

}  // namespace tilesim
