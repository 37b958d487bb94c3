#include "sim/output/trace/layer_choice.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "sim/base/text.h"

namespace tilesim {
namespace {

std::vector<std::string> parts_of_path(const std::string& path) {
  std::vector<std::string> parts;
  boost::split(parts, boost::to_lower_copy(boost::trim_copy(path)), boost::is_any_of("./"));
  std::erase(parts, "");
  return parts;
}

bool path_has(const std::string& path, const std::vector<std::string>& wanted) {
  const std::vector<std::string> parts = parts_of_path(path);
  const auto matches = [](const std::string& part, const std::string& pattern) {
    return pattern == "*" || part == pattern;
  };
  return std::search(parts.begin(), parts.end(), wanted.begin(), wanted.end(), matches) !=
         parts.end();
}

}  // namespace

NumberSet LayerChoice::subgraphs() const {
  NumberSet numbers;
  for (const LayerInstance& instance : instances) {
    if (numbers.ranges.empty() || numbers.ranges.back().last + 1 < instance.subgraph)
      numbers.ranges.push_back({instance.subgraph, instance.subgraph});
    numbers.ranges.back().last = instance.subgraph;
  }
  return numbers;
}

LayerChoice choose_layer(const TraceFile& trace, const std::string& name, const NumberSet& among) {
  using nlohmann::json;
  const std::vector<std::string> wanted = parts_of_path(name);
  LayerChoice choice;
  LayerChoice of_whole_name;
  std::string first_layer;
  std::map<std::string, std::int64_t> recorded;  // by layer
  std::vector<std::string> known;
  std::unordered_set<std::string> seen;
  for (const json& row : trace.objects(fmt::format(
           "SELECT subgraph, start_cycle, end_cycle, recorded, ops, {} AS layer FROM subgraphs "
           "WHERE {}",
           trace.column_or_null("subgraphs", "layer"), TraceFile::among("subgraph", among)))) {
    std::vector<std::string> paths = trace.names_of_ops(row.at("ops"));
    if (row.at("layer").is_string())
      paths.insert(paths.begin(), row.at("layer").get<std::string>());
    if (!paths.empty() && seen.insert(paths[0]).second) known.push_back(paths[0]);
    const LayerInstance instance{row.at("subgraph"), Cycles(row.at("start_cycle")),
                                 Cycles(row.at("end_cycle")), row.at("recorded") == 1};
    if (row.at("recorded") == 1 && !paths.empty()) recorded.emplace(paths[0], instance.subgraph);
    if (std::ranges::none_of(paths,
                             [&](const std::string& path) { return path_has(path, wanted); }))
      continue;
    if (choice.instances.empty()) first_layer = paths[0];
    choice.instances.push_back(instance);
    if (row.at("layer").is_string() && parts_of_path(paths[0]) == wanted)
      of_whole_name.instances.push_back(instance);
  }
  if (!of_whole_name.instances.empty()) return of_whole_name;
  if (recorded.contains(first_layer)) choice.recorded_alike = recorded[first_layer];
  if (choice.instances.empty()) {
    refuse("--layer: no layer or op{} is named '{}'; {}",
           among.ranges.empty() ? "" : " of those subgraphs", name, suggestion(name, known));
  }
  return choice;
}

}  // namespace tilesim
