#pragma once

#include <deque>
#include <map>
#include <vector>

#include "models/common/command.h"
#include "sim/lowering/subgraph_plan.h"

namespace tilesim {

// The arithmetic of one core's compute unit, for --verify. An op sees only what the scratchpad
// holds when its step runs, and the strips and accumulators that earlier steps left here.
class Datapath {
 public:
  Datapath(const SubgraphPlan& plan, int core)
      : plan_(plan), next_buffer_(Address{core + 1} << 40) {}

  // Names the command's buffers, and gives it the function that computes its values.
  void attach(const Step& step, StepCommand& command);
  std::vector<Address> held_buffers() const;

 private:
  // A box of a tensor in the scratchpad.
  struct Buffer {
    Box box;
    View view;
  };
  using Buffers = std::multimap<TensorId, Buffer>;
  using Blocks = std::multimap<TensorId, Block>;

  Buffer new_buffer(const View& in_dram, Descriptor& transfer);
  void evaluate(const Step& step, const Buffers& slices, const Buffers& outputs, OperandPort& port);
  void evaluate(const Task& task, const Buffers& slices, OperandPort& port);
  View retained_view(TensorId tensor) const;

  const SubgraphPlan& plan_;
  Address next_buffer_;
  Buffers held_;  // by the step attached last
  Blocks strips_;
  Blocks tile_results_;
};

}  // namespace tilesim
