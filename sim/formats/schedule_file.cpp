#include "sim/formats/schedule_file.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

// Finds ops or tensors by name or by index. A bare number is an index if it can be one.
template <class Id>
class Directory {
 public:
  template <class Item>
  Directory(const std::vector<Item>& items, std::string_view kind) : kind_(kind) {
    for (const Item& item : items) {
      ids_.emplace(item.name, static_cast<Id>(names_.size()));
      names_.push_back(item.name);
    }
  }

  Id find(const Field& field) const {
    const auto named = ids_.find(field.text());
    const std::optional<double> number = parse_number(field.text());
    const bool is_index =
        number && !field.node().quoted && *number < static_cast<double>(names_.size());
    if (named != ids_.end() && !is_index) return named->second;
    if (!number)
      field.fail("the workload has no {} '{}'; {}", kind_, field.text(),
                 suggestion(field.text(), names_));
    if (*number < 0 || *number >= static_cast<double>(names_.size())) {
      field.fail("there is no {} {}; use an index from 0 to {}", kind_, field.text(),
                 names_.size() - 1);
    }
    return static_cast<Id>(field.integer(0, std::ssize(names_) - 1));
  }

 private:
  std::string_view kind_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, Id> ids_;
};

std::vector<OpId> read_members(const Field& field, const Directory<OpId>& ops,
                               const Workload& workload) {
  std::vector<OpId> members;
  std::set<OpId> seen;
  for (const Field& item : field.items()) {
    const OpId op = ops.find(item);
    if (!seen.insert(op).second)
      item.fail("{} stands twice in one subgraph; list it once", workload.label(op));
    if (!workload[op].is_free) members.push_back(op);
  }
  if (seen.empty()) field.fail("the subgraph is empty; give it an op, or remove it");
  return members;
}

Granularity read_granularity(const Field& field) {
  const std::vector<Field> sizes = field.items(3, "w, h, k");
  return {sizes[0].integer(1, limits::kExtent), sizes[1].integer(1, limits::kExtent),
          sizes[2].integer(1, limits::kExtent)};
}

std::vector<TensorId> read_retained(const Field& field, const Directory<TensorId>& tensors) {
  std::set<TensorId> retained;
  for (const Field& item : field.items()) retained.insert(tensors.find(item));
  return {retained.begin(), retained.end()};
}

void read_traversal(const Field& field, Subgraph& subgraph) {
  if (!field.is_list()) {
    subgraph.traversal = static_cast<Traversal>(field.choice(kTraversalNames));
    return;
  }
  for (const Field& tile : field.items())
    subgraph.tile_order.push_back(tile.integer(-limits::kCount, limits::kCount));
}

// Tools add keys of their own. Outside the contest, a further list is more likely meant for us.
void check_schedule_keys(const Field& root, const Workload& workload) {
  const std::vector<std::string> keys{"version",           "subgraphs",        "granularities",
                                      "tensors_to_retain", "traversal_orders", "subgraph_latencies",
                                      "output_modes"};
  root.refuse_misspelt_keys(keys);
  for (const Field& entry : root.entries()) {
    const std::string& key = entry.node().key;
    if (!workload.contest && entry.is_list() && std::ranges::count(keys, keyword(key)) == 0)
      entry.fail("unknown key '{}'; {}", key, suggestion(key, keys));
  }
}

}  // namespace

Schedule read_schedule(const Field& root, const Workload& workload) {
  if (!root.find("subgraphs") && (root.find("ops") || root.find("widths"))) {
    root.fail(
        "this is a workload, where a schedule was expected; the order is WORKLOAD, then SCHEDULE");
  }
  root.require_known_version();
  check_schedule_keys(root, workload);
  const Directory<OpId> ops(workload.ops, "op");
  const Directory<TensorId> tensors(workload.tensors, "tensor");

  Schedule schedule;
  for (const Field& members : root.at("subgraphs").items())
    schedule.subgraphs.push_back({read_members(members, ops, workload)});
  const auto per_subgraph = [&](const Field& list) {
    return list.items(schedule.subgraphs.size(), "one for each of `subgraphs`");
  };
  const auto read_optional = [&](std::string_view key, auto read) {
    auto subgraph = schedule.subgraphs.begin();
    const std::optional<Field> list = root.find(key);
    for (const Field& entry : list ? per_subgraph(*list) : std::vector<Field>{}) {
      if (!entry.is_null()) read(entry, *subgraph);
      ++subgraph;
    }
  };
  auto sized = schedule.subgraphs.begin();
  for (const Field& entry : per_subgraph(root.at("granularities")))
    sized++->granularity = read_granularity(entry);
  read_optional("tensors_to_retain", [&](const Field& entry, Subgraph& to) {
    to.retained = read_retained(entry, tensors);
  });
  read_optional("traversal_orders", read_traversal);
  read_optional("output_modes", [](const Field& entry, Subgraph& to) {
    to.output_mode = static_cast<OutputMode>(entry.choice(kOutputModeNames));
  });
  read_optional("subgraph_latencies", [](const Field& entry, Subgraph& to) {
    to.claimed = Cycles(entry.number(-1e30, 1e30));
  });
  return schedule;
}

Schedule load_schedule(const std::filesystem::path& path, const Workload& workload) {
  const Node root = read_document(path);
  return read_schedule(Field(root), workload);
}

}  // namespace tilesim
