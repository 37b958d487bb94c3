#include "sim/engine/datapath.h"

#include "sim/engine/value_check.h"

namespace tilesim {
namespace {

template <class Map, class Matches>
auto find_of(Map& map, TensorId tensor, Matches&& matches) {
  auto [entry, end] = map.equal_range(tensor);
  while (entry != end && !matches(entry->second)) ++entry;
  return entry == end ? map.end() : entry;
}

auto find_block(std::multimap<TensorId, Block>& blocks, TensorId tensor, const Box& box) {
  return find_of(blocks, tensor, [&](const Block& block) { return block.box() == box; });
}

Block read_block(OperandPort& port, const View& view, const Box& box) {
  return {box, view.of_copy(box), port.read(view.region(box))};
}

void write_block(OperandPort& port, const View& view, const Block& block) {
  std::vector<double> values(block.values().size());
  block.write(view.of_copy(block.box()), values);
  port.write(view.region(block.box()), values);
}

}  // namespace

Datapath::Buffer Datapath::new_buffer(const View& in_dram, Descriptor& transfer) {
  Buffer buffer{transfer.label.box, in_dram.of_copy(transfer.label.box)};
  transfer.buffer = buffer.view.base = next_buffer_++;
  return buffer;
}

void Datapath::attach(const Step& step, StepCommand& command) {
  Buffers slices;
  auto load = command.loads.begin();
  for (const Piece& slice : step.slices) {
    if (slice.is_new) {
      slices.emplace(slice.tensor, new_buffer(plan_.workload[slice.tensor].view, *load++));
    } else {
      slices.insert(held_.extract(find_of(
          held_, slice.tensor, [&](const Buffer& buffer) { return buffer.box == slice.box; })));
    }
  }
  command.dropped_buffers = held_buffers();
  held_ = slices;

  Buffers outputs;
  auto store = command.stores.begin();
  for (const Piece& output : step.is_last() ? step.outputs : std::vector<Piece>{}) {
    for (const auto& [box, view] : plan_.workload[output.tensor].view.exact_parts(output.box))
      outputs.emplace(output.tensor, new_buffer(view, *store++));
  }
  command.evaluate = [this, step, slices, outputs](OperandPort& port) {
    evaluate(step, slices, outputs, port);
  };
}

std::vector<Address> Datapath::held_buffers() const {
  std::vector<Address> buffers;
  for (const auto& [tensor, buffer] : held_) buffers.push_back(buffer.view.base);
  return buffers;
}

void Datapath::evaluate(const Step& step, const Buffers& slices, const Buffers& outputs,
                        OperandPort& port) {
  if (step.is_first()) tile_results_.clear();
  Blocks kept;
  for (const Piece& strip : step.strips) {
    const auto found = strip.is_new ? strips_.end() : find_block(strips_, strip.tensor, strip.box);
    if (found != strips_.end()) kept.insert(strips_.extract(found));
  }
  strips_ = std::move(kept);
  for (const Task& task : step.tasks) evaluate(task, slices, port);
  for (const auto& [tensor, buffer] : outputs) {
    const auto result = tile_results_.find(tensor);
    if (result != tile_results_.end())
      write_block(port, buffer.view, result->second.crop(buffer.box));
  }
}

void Datapath::evaluate(const Task& task, const Buffers& slices, OperandPort& port) {
  const Op& op = *task.op;
  std::vector<Need> needs;
  op.rule->needs(task.result.box, task.k, needs);
  Operands operands;
  std::deque<Block> fetched;
  for (const Need& need : needs) {
    const TensorId input = op.inputs[need.operand];
    if (plan_.fusion.produces(input)) {
      Blocks& made = task.is_strip || op.is_product() ? strips_ : tile_results_;
      if (const auto found = find_block(made, input, need.box); found != made.end())
        operands.add(need.operand, found->second);
    } else if (plan_.is_resident(input)) {
      operands.add(need.operand,
                   fetched.emplace_back(read_block(port, retained_view(input), need.box)));
    } else {
      const auto slice = find_of(slices, input, [&](const Buffer& buffer) {
        return buffer.box.intersection(need.box) == need.box;
      });
      if (slice != slices.end())
        operands.add(need.operand,
                     fetched.emplace_back(read_block(port, slice->second.view, need.box)));
    }
  }

  auto result =
      task.is_strip ? tile_results_.end() : find_block(tile_results_, op.output, task.result.box);
  Block& block = result != tile_results_.end() ? result->second
                                               : (task.is_strip ? strips_ : tile_results_)
                                                     .emplace(op.output, Block(task.result.box))
                                                     ->second;
  op.rule->evaluate(task.k, operands, block);
  if (op.is_product() && task.k.end() < op.reduction) return;
  keep_in_range(op, block);
  if (plan_.retains(op.output)) write_block(port, retained_view(op.output), block);
}

// Below the addresses of all other buffers.
View Datapath::retained_view(TensorId tensor) const {
  View view = View::row_major(plan_.workload[tensor].whole);
  view.base = static_cast<Address>(tensor);
  return view;
}

}  // namespace tilesim
