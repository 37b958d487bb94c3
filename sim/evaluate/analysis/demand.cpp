#include "sim/evaluate/analysis/demand.h"

#include <algorithm>
#include <map>

namespace tilesim {
namespace {

std::vector<Box> boxes_needed(const Op& op, int operand, const Box& box) {
  std::vector<Need> needs;
  op.rule->needs(box, op.rule->whole_reduction(), needs);
  std::vector<Box> boxes;
  for (const Need& need : needs) {
    if (need.operand == operand) boxes.push_back(need.box);
  }
  return boxes;
}

// Small tiles of a strided op skip what lies between their needs.
bool leaves_gaps(const Op& op, int operand, const Box& whole, int axis) {
  Box part = whole;
  part[axis] = {whole[axis].size / 2 - 1, 1};
  const std::vector<Box> first = boxes_needed(op, operand, part);
  ++part[axis].begin;
  const std::vector<Box> second = boxes_needed(op, operand, part);
  if (first.size() != 1 || second.size() != 1) return true;
  for (int along = 0; along < kMaxRank; ++along) {
    const Range a = first[0][along];
    const Range b = second[0][along];
    if (b.begin > a.end() || a.begin > b.end()) return true;
  }
  return false;
}

// Whether a box of the op's result reads all of the boxes that it asks for, however it is tiled.
bool reads_what_it_asks_for(const Workload& workload, const Op& op, int operand) {
  if (op.rule->copies_ranges() || op.rule->place_of(0) || op.rule->exchange()) return true;
  if (!op.rule->row_groups().empty()) return true;
  if (operand == 0 && op.rule->makes_image()) {
    // Without phases, it asks for just what its taps touch.
    if (const auto kept = op.rule->subsampling(Thinning::kAllInPhases)) return !kept->has_phases();
  }
  if (operand == op.rule->traits().masked_operand && op.rule->has_mask()) return false;
  const Box& whole = workload[op.output].whole;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (whole[axis].size > 1 && leaves_gaps(op, operand, whole, axis)) return false;
  }
  return true;
}

class DemandWalk {
 public:
  explicit DemandWalk(const Workload& workload) : workload_(workload) {}

  Demand& on(TensorId id) {
    const std::optional<OpId> producer = workload_[id].producer;
    return waiting_.try_emplace({producer ? workload_[*producer].rank : -1, id}, Demand{id})
        .first->second;
  }

  std::vector<Demand> walk(const MakerOf& maker_of) {
    std::vector<Demand> reached;
    while (!waiting_.empty()) {
      Demand demand = std::move(waiting_.extract(waiting_.begin()).mapped());
      const std::optional<OpId> producer = workload_[demand.tensor].producer;
      const bool is_view = producer && workload_[*producer].is_free;
      if (const Op* maker = is_view ? &workload_[*producer] : maker_of(demand.tensor))
        pass_to_operands(*maker, demand);
      if (!is_view) reached.push_back(std::move(demand));
    }
    return reached;
  }

 private:
  void pass_to_operands(const Op& op, const Demand& result) {
    for (const TensorId input : op.inputs) {
      Demand& operand = on(input);
      operand.is_exact &= result.is_exact;
      operand.feeds_product |= result.feeds_product || op.is_product();
    }
    if (op.is_free || op.rule->kind() == OpKind::kReshape)
      return pass_through_rearrangement(op, result);
    if (op.rule->holds_indices(1)) return pass_through_lookup(op, result);
    for (const Box& box : result.part.boxes()) {
      find_needs(op, box);
      for (const Need& need : needs_) {
        Demand& operand = on(op.inputs[need.operand]);
        if (reads_what_it_asks_for(workload_, op, need.operand)) {
          add(need.box, operand);
        } else {
          operand.is_exact = false;
        }
      }
      if (!op.rule->row_groups().empty()) count_weights_of_groups(op);
    }
  }

  // Empty groups may cut them into more boxes than a set keeps.
  void count_weights_of_groups(const Op& op) {
    Elements weights;
    for (const Need& need : needs_) {
      if (need.operand == 1) weights += need.box.elements();
    }
    Demand& demand = on(op.inputs[1]);
    if (!demand.is_exact) demand.scattered = std::max(demand.scattered, weights);
  }

  // No row of a table is looked up twice before all have been.
  void pass_through_lookup(const Op& op, const Demand& result) {
    const bool is_whole = result.elements() == workload_[op.output].whole.elements();
    for (int operand = 0; operand < std::ssize(op.inputs); ++operand) {
      Demand& demand = on(op.inputs[operand]);
      if (is_whole && op.rule->holds_indices(operand)) {
        add(workload_[demand.tensor].whole, demand);
        continue;
      }
      demand.is_exact = false;
      if (!is_whole || op.rule->table_rows() == 0) continue;
      const Elements table = workload_[demand.tensor].whole.elements();
      demand.scattered = std::max(demand.scattered, std::min(result.elements(), table));
    }
  }

  // Each element of the result is one of an operand's, so boxes that hold more have gaps.
  void pass_through_rearrangement(const Op& op, const Demand& result) {
    bool has_gaps = result.scattered > Elements(0);
    for (const Box& box : result.part.boxes()) {
      find_needs(op, box);
      Elements asked;
      for (const Need& need : needs_) asked += need.box.elements();
      has_gaps |= asked > box.elements();
      if (asked > box.elements()) continue;
      for (const Need& need : needs_) add(need.box, on(op.inputs[need.operand]));
    }
    if (!has_gaps) return;
    for (const TensorId input : op.inputs) on(input).is_exact = false;
    const bool repeats =
        workload_[op.output].whole.elements() > workload_[op.inputs[0]].whole.elements();
    if (op.inputs.size() > 1 || repeats) return;
    Demand& source = on(op.inputs[0]);
    source.scattered = std::max(source.scattered, result.elements());
  }

  void find_needs(const Op& op, const Box& box) {
    needs_.clear();
    const std::optional<Subsampling> kept = op.rule->subsampling(Thinning::kGapsBetweenTaps);
    (kept ? kept->rule : op.rule)->needs(box, op.rule->whole_reduction(), needs_);
  }

  void add(const Box& box, Demand& demand) const {
    if (!demand.part.is_intricate() || box == workload_[demand.tensor].whole) {
      demand.part.add(box);
    } else {
      demand.is_exact = false;
    }
  }

  const Workload& workload_;
  std::map<std::pair<std::int32_t, TensorId>, Demand, std::greater<>> waiting_;  // by rank
  std::vector<Need> needs_;
};

}  // namespace

std::vector<Demand> demands_of(const Workload& workload, std::span<const TensorId> results,
                               const MakerOf& maker_of) {
  DemandWalk walk(workload);
  for (const TensorId result : results) walk.on(result).part = BoxSet(workload[result].whole);
  return walk.walk(maker_of);
}

}  // namespace tilesim
