#include "sim/explore/sweep/sweep_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sim/base/csv.h"
#include "sim/base/text.h"
#include "sim/explore/sweep/pareto.h"
#include "sim/output/report/energy_report.h"
#include "sim/output/report/figures.h"
#include "sim/output/report/table.h"

namespace tilesim {
namespace {

constexpr std::size_t kMostPrintedRows = 40;
constexpr std::size_t kFastestRows = 20;
constexpr std::size_t kMostPrintedFailures = 5;

bool is_over_limit(const Row& row) { return row.status == point_status::kOverLimit; }
bool does_not_fit(const Row& row) { return row.status == point_status::kDoesNotFit; }
bool does_not_divide(const Row& row) { return row.status == point_status::kDoesNotDivide; }

std::string tokens_text(const std::optional<double>& rate) {
  return rate ? with_commas(*rate, *rate < 100 ? 1 : 0) : "";
}

}  // namespace

SweepTable::SweepTable(const SweepDatabase& database, std::vector<Limit> limits)
    : definition_(database.definition()), limits_(std::move(limits)), rows_(database.rows()) {
  for (Row& row : rows_) hold_to_limits(limits_, row);
  is_on_front_ = pareto_front(definition_, rows_);
}

bool SweepTable::has_failed() const {
  return std::ssize(rows_) == definition_.size() && std::ranges::none_of(rows_, &Row::is_ok);
}

bool SweepTable::has_several_chips() const {
  return std::ranges::any_of(rows_, [](const Row& row) { return row[Metric::kChipCount] > 1; });
}

const std::string& SweepTable::workload_of(const Row& row) const {
  return definition_.workloads[definition_.workload_at(row.point)];
}

std::vector<std::string> SweepTable::cells_of(std::size_t index) const {
  const Row& row = rows_[index];
  const Cycles analytic(row.at(Metric::kAnalyticCycles));
  const Cycles simulated(row.at(Metric::kSimulatedCycles));
  std::vector<std::string> cells{std::to_string(row.point), definition_.workloads.size() > 1
                                                                ? shortened(workload_of(row), 30)
                                                                : ""};
  for (const std::string& value : definition_.grid.at(row.point))
    cells.push_back(shortened(value, 40));
  // A language model has its rates in place of the cycles.
  if (row[Metric::kTokensPerSecond]) {
    cells.resize(cells.size() + 3);
  } else {
    cells.insert(cells.end(),
                 {cycles_text(analytic), cycles_text(simulated), change_text(simulated, analytic)});
  }
  const double clock_hz = row.at(Metric::kClockHz);
  cells.insert(
      cells.end(),
      {seconds_text(Cycles(row.at(Metric::kSeconds) * clock_hz), clock_hz),
       tokens_text(row[Metric::kTokensPerSecond]),
       has_several_chips() ? tokens_text(row[Metric::kTokensPerSecondPerChip]) : "",
       tokens_text(row[Metric::kTokensPerSecondPerUser]),
       row[Metric::kEnergyJoules] ? prefixed_text(row.at(Metric::kEnergyJoules), "J") : "",
       row[Metric::kPowerWatts] ? prefixed_text(row.at(Metric::kPowerWatts), "W") : "",
       row[Metric::kChipPowerWatts] ? prefixed_text(row.at(Metric::kChipPowerWatts), "W") : "",
       row[Metric::kAreaMm2] ? area_text(row.at(Metric::kAreaMm2)) : "",
       is_on_front_[index] ? "*" : ""});
  return cells;
}

// Of a long table, the best rows of each workload, and those of the recommended configs.
std::vector<std::size_t> SweepTable::rows_to_print() const {
  std::vector<std::size_t> ran;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    if (rows_[index].is_ok()) ran.push_back(index);
  }
  if (ran.size() <= kMostPrintedRows) return ran;
  const auto workload = [&](std::size_t index) {
    return definition_.workload_at(rows_[index].point);
  };
  std::ranges::sort(ran, {}, [&](std::size_t index) {
    return std::tuple(workload(index), -rows_[index].at(Metric::kTokensPerSecondPerChip),
                      rows_[index].at(Metric::kSeconds), index);
  });
  const std::size_t each = std::max<std::size_t>(kFastestRows / definition_.workloads.size(), 1);
  const Recommendation recommended = recommend(definition_, rows_);
  std::vector<std::size_t> printed;
  for (std::size_t place = 0; place < ran.size(); ++place) {
    if (place < each || workload(ran[place - each]) != workload(ran[place]) ||
        recommended.names(rows_[ran[place]].point % definition_.grid.size()))
      printed.push_back(ran[place]);
  }
  return printed;
}

std::string SweepTable::results_text() const {
  const std::vector<std::size_t> printed = rows_to_print();
  if (printed.empty()) return "";
  std::vector<std::string> headings{"point", "<workload"};
  for (const Axis& axis : definition_.grid.axes) headings.push_back(axis.name);
  headings.insert(headings.end(), {"analytic", "simulated", "gap", "time", "tokens/s", "per chip",
                                   "per user", "energy", "power", "on chip", "area", "<Pareto"});
  Table table(headings);
  for (const std::size_t index : printed) table.add(cells_of(index));
  const bool is_whole = std::ssize(printed) == std::ranges::count_if(rows_, &Row::is_ok);
  return table.text() +
         (is_whole ? "\n"
                   : "These are the best, and those named below; --csv and --json have all.\n\n");
}

std::string SweepTable::failures_text() const {
  std::string text;
  std::size_t count = 0;
  const bool none_ran = has_failed();
  for (const Row& row : rows_) {
    // A grid of layouts always has some that cannot be.
    if (does_not_divide(row) && !none_ran) continue;
    if (row.is_ok() || ++count > kMostPrintedFailures) continue;
    text += wrapped(fmt::format("point {} ({}) {}: {}", row.point,
                                fmt::join(definition_.grid.at(row.point), ", "), row.status,
                                row.reason),
                    2) +
            "\n";
  }
  if (count > kMostPrintedFailures)
    text += fmt::format("and {} more\n", count - kMostPrintedFailures);
  return count == 0 ? "" : text + "\n";
}

std::string SweepTable::design_text(const Design& design) const {
  std::vector<std::string> settings;
  for (const Axis& axis : definition_.grid.axes)
    settings.push_back(axis.name + "=" + definition_.settings_at(design.point).at(axis.name));
  const std::string rates =
      design.tokens_per_chip && design.tokens_per_user
          ? fmt::format("{} for each chip and {} for each user, in passes of ",
                        tokens_text(design.tokens_per_chip), tokens_text(design.tokens_per_user))
          : "";
  return fmt::format("point {} ({}): {}{}{}{}", design.point, fmt::join(settings, ", "), rates,
                     prefixed_text(design.seconds, "s"),
                     design.joules ? ", " + prefixed_text(*design.joules, "J") : "",
                     design.area ? ", " + area_text(*design.area) : "");
}

std::string SweepTable::recommendation_text() const {
  constexpr std::size_t kIndent = 10;
  const auto [best, smallest] = recommend(definition_, rows_);
  const bool has_limits = !limits_.empty() || std::ranges::any_of(rows_, is_over_limit);
  if (!best && std::ranges::any_of(rows_, does_not_fit)) {
    return fmt::format("No config holds and runs every workload{}.\n",
                       has_limits ? " within the limits" : "");
  }
  if (!best) return has_limits ? "No config runs every workload within the limits.\n" : "";
  std::string text = fmt::format(
      "Best      {}\n",
      wrapped(fmt::format("the {}{} is {}",
                          best->tokens_per_chip ? "one with the most tokens a second for each chip"
                                                : "fastest",
                          has_limits ? " within the limits" : "", design_text(*best)),
              kIndent));
  if (smallest) {
    text += fmt::format(
        "Smallest  {}\n",
        wrapped(fmt::format(
                    "within {} of its {} is {}", share_text(Recommendation::kNearShare),
                    best->tokens_per_chip ? "rate" : "time",
                    smallest->point == best->point ? "that one itself" : design_text(*smallest)),
                kIndent));
  }
  if (definition_.workloads.size() > 1)
    text += std::string(kIndent, ' ') +
            "Times and energies here are geometric means over the workloads.\n";
  if (smallest) {
    text += fmt::format("{:{}}Energy and area are estimates{}, for comparing designs.\n", "",
                        kIndent, has_several_chips() ? " for all of a point's chips" : "");
  }
  return text + "\n";
}

std::string SweepTable::text() const {
  const std::int64_t ran = std::ranges::count_if(rows_, &Row::is_ok);
  const std::int64_t over = std::ranges::count_if(rows_, is_over_limit);
  const std::int64_t too_large = std::ranges::count_if(rows_, does_not_fit);
  const std::int64_t uneven = std::ranges::count_if(rows_, does_not_divide);
  const std::int64_t missing = definition_.size() - std::ssize(rows_);
  const auto if_any = [](std::int64_t count, std::string_view what) {
    return count == 0 ? "" : fmt::format(", {} {}", with_commas(count), what);
  };
  return fmt::format("{}{}{}{}: {} ok, {} failed{}{}{}{}\n", results_text(), failures_text(),
                     recommendation_text(), counted(definition_.size(), "point"), with_commas(ran),
                     with_commas(std::ssize(rows_) - ran - over - too_large - uneven),
                     if_any(uneven, uneven == 1 ? "does not divide" : "do not divide"),
                     if_any(too_large, too_large == 1 ? "does not fit" : "do not fit"),
                     if_any(over, "over a limit"), if_any(missing, "not run"));
}

std::string SweepTable::csv() const {
  CsvRow headings;
  headings.text("point").text("workload");
  for (const Axis& axis : definition_.grid.axes) headings.text(axis.name);
  headings.text("status");
  for (const char* name : kMetricNames) headings.text(name);
  std::string text = headings.text("pareto").text("reason").line();
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    CsvRow cells;
    cells.number(row.point).text(workload_of(row));
    for (const std::string& value : definition_.grid.at(row.point)) cells.text(value);
    cells.text(row.status);
    for (const std::optional<double>& metric : row.metrics)
      metric ? cells.number(*metric) : cells.text("");
    text += cells.number(is_on_front_[index] ? 1 : 0).text(row.reason).line();
  }
  return text;
}

nlohmann::json SweepTable::design_json(const std::optional<Design>& design) const {
  if (!design) return nullptr;
  return {{"point", design->point},
          {"settings", definition_.settings_at(design->point)},
          {"seconds", design->seconds},
          {"tokens_per_second_per_chip", number_json(design->tokens_per_chip)},
          {"tokens_per_second_per_user", number_json(design->tokens_per_user)},
          {"energy_joules", number_json(design->joules)},
          {"area_mm2", number_json(design->area)}};
}

nlohmann::json SweepTable::json() const {
  nlohmann::json root = nlohmann::json::parse(definition_.to_json());
  root["total_points"] = definition_.size();
  root["limits"] = nlohmann::json::array();
  for (const Limit& limit : limits_)
    root["limits"].push_back({{"column", limit.column()}, {"most", limit.most}});
  const Recommendation found = recommend(definition_, rows_);
  root["best"] = design_json(found.best);
  root["smallest_near_best"] = design_json(found.smallest);
  root["near_share"] = Recommendation::kNearShare;
  for (std::size_t workload = 0; workload < definition_.workloads.size(); ++workload) {
    const auto [best, smallest] = recommend(definition_, rows_, workload);
    root["by_workload"].push_back(
        {{"best", design_json(best)}, {"smallest_near_best", design_json(smallest)}});
  }
  nlohmann::json& points = root["points"] = nlohmann::json::array();
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    points.push_back({{"point", row.point},
                      {"workload", workload_of(row)},
                      {"settings", definition_.settings_at(row.point)},
                      {"status", row.status},
                      {"reason", row.is_ok() ? nlohmann::json() : nlohmann::json(row.reason)},
                      {"pareto", static_cast<bool>(is_on_front_[index])}});
    for (std::size_t metric = 0; metric < kMetricNames.size(); ++metric)
      points.back()[kMetricNames[metric]] = number_json(row.metrics[metric]);
  }
  return root;
}

}  // namespace tilesim
