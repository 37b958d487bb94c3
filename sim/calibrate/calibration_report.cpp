#include "sim/calibrate/calibration_report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "sim/base/text.h"
#include "sim/report/figures.h"
#include "sim/report/table.h"

namespace tilesim {
namespace {

// Errors are absolute, and relative to the measurement.
struct RowErrors {
  std::int64_t rows = 0;
  double mean = 0;
  double worst = 0;
  double analytic_mean = 0;
  std::vector<std::string> names;
};

RowErrors errors_of(const Calibration& calibration, RowUse use) {
  RowErrors errors{std::ranges::count(calibration.rows, use, &Prediction::use)};
  for (const Prediction& row : calibration.rows) {
    if (row.use != use) continue;
    const double error = std::abs(row.simulated / row.measured - 1);
    errors.mean += error / static_cast<double>(errors.rows);
    errors.worst = std::max(errors.worst, error);
    errors.analytic_mean +=
        std::abs(row.analytic / row.measured - 1) / static_cast<double>(errors.rows);
    if (std::ranges::count(errors.names, row.name) == 0) errors.names.push_back(row.name);
  }
  return errors;
}

constexpr std::array<std::pair<RowUse, const char*>, 3> kRowUses{
    {{RowUse::kFitted, "fitted"}, {RowUse::kSpare, "spare"}, {RowUse::kHeldOut, "held_out"}}};

bool is_determined(const Estimate& estimate) {
  return estimate.determination == Determination::kDetermined;
}

// In the key's unit.
double standard_error_of(const FitKey& key, const Estimate& estimate) {
  const double below = std::max(estimate.position - 0.05, 0.0);
  const double above = std::min(estimate.position + 0.05, 1.0);
  return (key.value_at(above) - key.value_at(below)) / (above - below) * estimate.standard_error;
}

std::string remark_on(const Calibration& calibration, std::size_t index) {
  const Estimate& estimate = calibration.estimates[index];
  if (estimate.determination == Determination::kNoEffect)
    return "not determined: no fitted row depends on it";
  if (estimate.determination == Determination::kWeak)
    return "not determined: a wide range fits as well";
  if (estimate.determination == Determination::kTradesOff)
    return "not determined: it trades off against " + calibration.keys[estimate.partner].path();
  if (std::abs(estimate.position - 0.5) < 0.495) return "";
  return fmt::format("at its {} bound", estimate.position < 0.5 ? "lower" : "upper");
}

std::string keys_table(const Calibration& calibration) {
  Table table({"<key", "<fitted", "standard error", "<"});
  for (std::size_t i = 0; i < calibration.keys.size(); ++i) {
    const FitKey& key = calibration.keys[i];
    const Estimate& estimate = calibration.estimates[i];
    const double error = *parse_number(fmt::format("{:.2g}", standard_error_of(key, estimate)));
    table.add({key.path(), key.text_at(estimate.position),
               is_determined(estimate) ? fmt::format("{:g}", error) : "",
               remark_on(calibration, i)});
  }
  return table.text();
}

std::string errors_table(const Calibration& calibration) {
  const auto percent = [](double share) { return fmt::format("{:.1f}%", 100 * share); };
  Table table({"<rows", "count", "mean error", "worst", "roofline's mean", "<workloads"});
  for (const auto& [use, name] : kRowUses) {
    RowErrors errors = errors_of(calibration, use);
    if (errors.rows == 0) continue;
    for (std::string& workload : errors.names) workload = shortened(workload, 24);
    table.add({use == RowUse::kHeldOut ? "held out" : name, with_commas(errors.rows),
               percent(errors.mean), percent(errors.worst), percent(errors.analytic_mean),
               listed(errors.names, 3)});
  }
  return table.text();
}

}  // namespace

std::string calibration_text(const Calibration& calibration) {
  std::string text = keys_table(calibration) + "\n" + errors_table(calibration);
  if (errors_of(calibration, RowUse::kHeldOut).rows == 0)
    text += "\nNo row was held out, so these errors say little about other workloads.\n";
  for (const std::string& note : calibration.notes)
    text += fmt::format("\nNote: {}\n", wrapped(note, 6));
  return text;
}

nlohmann::json calibration_json(const Calibration& calibration) {
  nlohmann::json all{{"undetermined", nlohmann::json::array()}, {"notes", calibration.notes}};
  for (std::size_t i = 0; i < calibration.keys.size(); ++i) {
    const FitKey& key = calibration.keys[i];
    const Estimate& estimate = calibration.estimates[i];
    all["keys"][key.path()] = {{"value", key.value_at(estimate.position)},
                               {"unit", key.unit()},
                               {"standard_error", standard_error_of(key, estimate)},
                               {"remark", remark_on(calibration, i)}};
    if (!is_determined(estimate)) all["undetermined"].push_back(key.path());
  }
  for (const auto& [use, name] : kRowUses) {
    const RowErrors errors = errors_of(calibration, use);
    all[name] = nullptr;
    if (errors.rows == 0) continue;
    all[name] = {{"rows", errors.rows},
                 {"mean_error", errors.mean},
                 {"worst_error", errors.worst},
                 {"analytic_mean_error", errors.analytic_mean},
                 {"workloads", errors.names}};
  }
  for (const Prediction& row : calibration.rows) {
    all["rows"].push_back({{"line", row.line},
                           {"workload", row.name},
                           {"use", kRowUses[static_cast<std::size_t>(row.use)].second},
                           {"measured_cycles", row.measured.count()},
                           {"simulated_cycles", row.simulated.count()},
                           {"analytic_cycles", row.analytic.count()}});
  }
  return all;
}

std::string calibration_yaml(const Calibration& calibration) {
  std::string text = "# Fitted by tilesim calibrate:\n";
  for (std::size_t i = 0; i < calibration.keys.size(); ++i) {
    const std::string remark = remark_on(calibration, i);
    text += fmt::format("#   {}{}\n", calibration.keys[i].path(),
                        remark.empty() ? "" : " (" + remark + ")");
  }
  return text + calibration.config.to_yaml();
}

}  // namespace tilesim
