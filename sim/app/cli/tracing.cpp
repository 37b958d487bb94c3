#include "sim/app/cli/tracing.h"

#include <cmath>
#include <sstream>

#include "sim/base/files.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/input/formats/workload_writer.h"

namespace tilesim {
namespace {

// "0,3-5"
NumberSet numbers_of(const Arguments& arguments, const std::string& flag) {
  NumberSet numbers;
  if (!arguments.has(flag)) return numbers;
  std::istringstream list(*arguments.text(flag) + ",");
  for (std::string item; std::getline(list, item, ',');) {
    std::istringstream words(item);
    NumberSet::Range range{};
    char dash = '-';
    bool is_read = static_cast<bool>(words >> range.first);
    range.last = range.first;
    if (words >> dash) is_read = words >> range.last && !(words >> item);
    if (!is_read || dash != '-' || range.first < 0 || range.last < range.first)
      refuse("--{} {}: give numbers and rising ranges, such as 0,3-5", flag, *arguments.text(flag));
    numbers.ranges.push_back(range);
  }
  return numbers;
}

// Our own format holds an ONNX model without its weights, and with what flags changed in it. It
// has no place for a contest problem's machine.
std::optional<std::string> workload_text(const Job& job) {
  if (!job.spec.contest) return workload_yaml(job.spec);
  if (!std::filesystem::is_regular_file(job.name)) return std::nullopt;
  return read_file(job.name, limits::kTextFileBytes);
}

}  // namespace

Options tracing_options() {
  return {{"trace", "FILE", "record the run in an SQLite database, for `tilesim trace`"},
          {"trace-subgraphs", "LIST", "record only these subgraphs, such as 0,3-5"},
          {"trace-from", "CYCLE", "record nothing that is over before this cycle"},
          {"trace-to", "CYCLE", "record nothing that starts at this cycle or later"}};
}

std::optional<TraceRequest> trace_request_of(const Arguments& arguments, const Job& job,
                                             const Schedule& schedule) {
  const std::optional<std::string> path = arguments.text("trace");
  for (const Option& option : tracing_options()) {
    if (!path && arguments.has(option.name))
      refuse("--{} narrows a trace; add --trace FILE", option.name);
  }
  if (!path) return std::nullopt;
  require_no_input_at(*path, arguments);
  const Selection selection = selection_of(arguments, "trace-");
  at_place("--trace-subgraphs",
           [&] { selection.subgraphs.require_below(std::ssize(schedule.subgraphs), "subgraph"); });
  return TraceRequest{*path, selection, workload_text(job)};
}

std::optional<Cycles> cycle_of(const Arguments& arguments, const std::string& flag) {
  if (!arguments.has(flag)) return std::nullopt;
  const std::string given = *arguments.text(flag);
  std::string digits = given;
  std::erase(digits, ',');
  const std::optional<double> number = parse_number(digits);
  const bool is_readable =
      number && *number >= 0 && *number <= limits::kFigure &&
      (digits == given || given.substr(0, given.find('.')) == with_commas(std::floor(*number)));
  if (!is_readable) refuse("--{} {}: give a number of cycles, such as 2500 or 1.5e6", flag, given);
  return Cycles(*number);
}

Selection selection_of(const Arguments& arguments, const std::string& prefix) {
  Selection selection{numbers_of(arguments, prefix + "subgraphs"),
                      numbers_of(arguments, prefix + "cores"),
                      cycle_of(arguments, prefix + "from").value_or(Cycles(0)),
                      cycle_of(arguments, prefix + "to").value_or(kNoEnd)};
  if (selection.to <= selection.from)
    refuse("the window is empty: --{0}to must be later than --{0}from", prefix);
  return selection;
}

}  // namespace tilesim
