#include "sim/api/plan.h"

#include "sim/formats/schedule_file.h"

namespace tilesim {
namespace {

template <class Id>
std::vector<int> indices_of(const std::vector<Id>& ids) {
  std::vector<int> indices(ids.size());
  std::ranges::transform(ids, indices.begin(), [](Id id) { return static_cast<int>(id); });
  return indices;
}

Node node_of(Node::Kind kind, std::string text = {}) {
  static const auto source = std::make_shared<const std::string>("the plan");
  return {.kind = kind, .source = source, .text = std::move(text)};
}

Node node_of(std::string text) { return node_of(Node::Kind::kScalar, std::move(text)); }

template <class Number>
Node node_of(const std::vector<Number>& numbers) {
  Node list = node_of(Node::Kind::kList);
  for (const Number number : numbers) list.children.push_back(node_of(std::to_string(number)));
  return list;
}

}  // namespace

Plan plan_of(const Schedule& schedule) {
  Plan plan;
  for (const Subgraph& subgraph : schedule.subgraphs) {
    const auto [w, h, k] = subgraph.granularity;
    plan.push_back({indices_of(subgraph.ops), w, h, k, indices_of(subgraph.retained),
                    std::string(kTraversalNames[static_cast<std::size_t>(subgraph.traversal)]),
                    subgraph.tile_order,
                    std::string(kOutputModeNames[static_cast<std::size_t>(subgraph.output_mode)])});
  }
  return plan;
}

// Through the file's reader, so that there is one definition of what is malformed.
Schedule schedule_of(const Plan& plan, const Workload& workload) {
  Node root = node_of(Node::Kind::kMap);
  const auto add_list = [&](const char* key, auto entry_of) {
    Node& list = root.children.emplace_back(node_of(Node::Kind::kList));
    list.key = key;
    for (const PlannedSubgraph& group : plan) list.children.push_back(entry_of(group));
  };
  add_list("subgraphs", [](const PlannedSubgraph& group) { return node_of(group.ops); });
  add_list("granularities", [](const PlannedSubgraph& group) {
    return node_of(std::vector{group.w, group.h, group.k});
  });
  add_list("tensors_to_retain", [](const PlannedSubgraph& group) { return node_of(group.retain); });
  add_list("traversal_orders", [](const PlannedSubgraph& group) {
    return group.tile_order.empty() ? node_of(group.traversal) : node_of(group.tile_order);
  });
  add_list("output_modes", [](const PlannedSubgraph& group) { return node_of(group.output_mode); });
  return read_schedule(Field(root), workload);
}

}  // namespace tilesim
