#pragma once

#include <list>
#include <vector>

#include "sim/ir/program/step_builder.h"

namespace tilesim {

// The numbers of a load's multicasts go up by this from step to step, and leave room for the lane.
inline constexpr std::uint64_t kMulticastsOfStep = 2;

// How many other cores' steps it takes to tell which loads one of the kernel's steps shares.
std::int64_t peers_to_follow(const Kernel& kernel);

// The other cores in a core's row and column of its cluster, and which of the core's loads they
// make too. In most kernels the loops say that. In the others it follows their steps. All of them
// find the same, since each sees the same loads.
class ClusterPeers {
 public:
  explicit ClusterPeers(const Kernel& kernel);

  // These follow the calls of the core's own StepBuilder.
  void enter_tile(const Kernel::Phase& phase, const TilePlace& place);
  void forget_step_before();
  void add_uneven_steps(std::vector<std::int64_t>& indices) const;

  // Turns the loads that others make in the same step into multicasts.
  void share_loads(StepTasks& step);

 private:
  struct Peer {
    explicit Peer(const Kernel& kernel) : builder(kernel, std::nullopt, false) {}

    StepBuilder builder;
    StepTasks step;
    std::int64_t tile = 0;
    std::int64_t steps = 0;
    std::int64_t built = 0;  // one past the index of `step`
  };
  // A row or a column of the cluster.
  struct Line {
    std::int64_t length = 1;
    std::int64_t own = 0;  // this core's place in it
    std::int64_t first_tile = 0;
    std::list<Peer> followed;  // none or all; that in this core's place has no steps
  };

  void enter(Line& line, bool is_row, const Kernel::Phase& phase, const TilePlace& place) const;
  bool goes_along_row(const Buffer& buffer) const;
  bool loads_too(const Peer& peer, const TransferTask& load, const Buffer& buffer) const;
  std::int64_t count_receivers(TransferTask& load, const StepTasks& step) const;
  void share(TransferTask& load, StepTasks& step) const;

  const Kernel& kernel_;
  const LoopNest& nest_;
  std::int64_t phase_ = 0;
  Line row_;
  Line column_;
};

}  // namespace tilesim
