#include "sim/output/report/energy_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "sim/base/text.h"
#include "sim/ir/hardware/energy.h"
#include "sim/output/report/figures.h"

namespace tilesim {
namespace {

// Those that are above 0, largest first.
std::multimap<double, const char*, std::greater<>> ranked_parts(const ByPart& parts) {
  std::multimap<double, const char*, std::greater<>> ranked;
  for (std::size_t part = 0; part < kPartNames.size(); ++part) {
    if (parts.values[part] > 0) ranked.emplace(parts.values[part], kPartNames[part]);
  }
  return ranked;
}

std::string part_shares_text(const ByPart& parts) {
  std::vector<std::string> shares;
  for (const auto& [amount, name] : ranked_parts(parts))
    shares.push_back(fmt::format("{} {}", name, share_text(amount / parts.total())));
  return fmt::format("{}", fmt::join(shares, ", "));
}

nlohmann::json parts_json(const std::optional<ByPart>& parts, const char* unit) {
  if (!parts) return nullptr;
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [amount, name] : ranked_parts(*parts))
    list.push_back({{"part", name}, {unit, amount}});
  return list;
}

struct Efficiency {
  std::optional<double> watts, chip_watts, tops_per_watt;
};

// A multiply-add is two operations.
Efficiency efficiency_of(const Results& results, const std::optional<ByPart>& energy) {
  if (!energy || results.run->cycles() == Cycles(0)) return {};
  const double joules = energy->total();
  const double seconds = results.run->cycles().count() / results.hardware.clock_hz;
  Efficiency efficiency{joules / seconds, energy->on_chip() / seconds};
  if (joules > 0)
    efficiency.tops_per_watt = 2e-12 * static_cast<double>(results.workload.macs) / joules;
  return efficiency;
}

// `technology` does not price a memory that holds the weights.
std::string missing_prices_text(const std::vector<std::string>& keys, const Hardware& hardware) {
  const auto must_be_stated = [&](const std::string& key) {
    return std::ranges::any_of(hardware.managed, [&](const ManagedMemorySpec& memory) {
      return memory.holds_weights && key.starts_with("memories." + memory.name + ".");
    });
  };
  const auto stated = std::ranges::count_if(keys, must_be_stated);
  const std::string shortcut =
      stated == std::ssize(keys)
          ? ""
          : fmt::format(", or fill {} in with --set 'technology=7 nm'",
                        stated == 0 ? "them" : "all but those of the weights' memory");
  return fmt::format("no price for {}; state each{}", listed(keys, keys.size()), shortcut);
}

[[noreturn]] void refuse_for_want_of(const std::vector<std::string>& keys, const Hardware& hardware,
                                     std::string_view asker) {
  throw MissingPrices(fmt::format("{} needs prices, and hardware '{}' has {}", asker, hardware.name,
                                  keys.empty()
                                      ? "none for it; add them, as with --set 'technology=7 nm'"
                                      : missing_prices_text(keys, hardware)));
}

}  // namespace

Actions actions_of(const Hardware& hardware, const SubgraphRun& run) {
  return actions_of(hardware.dram, run.usage, run.start, run.end);
}

std::optional<ByPart> energy_of(const Hardware& hardware, const SubgraphRun& run) {
  const Actions actions = actions_of(hardware, run);
  if (!missing_prices(hardware, actions).empty()) return std::nullopt;
  return energy_of(hardware, actions, run.cycles());
}

std::optional<double> joules_of(const Hardware& hardware, const SubgraphRun& run) {
  const std::optional<ByPart> energy = energy_of(hardware, run);
  return energy ? std::optional(energy->total()) : std::nullopt;
}

void require_energy(const Hardware& hardware, const SubgraphRun& run, std::string_view asker) {
  if (!energy_of(hardware, run))
    refuse_for_want_of(missing_prices(hardware, actions_of(hardware, run)), hardware, asker);
}

void require_area(const Hardware& hardware, std::string_view asker) {
  if (!hardware.area) refuse_for_want_of(hardware.missing_area_prices, hardware, asker);
}

std::string energy_text(const Results& results) {
  constexpr std::size_t kIndent = 11;
  std::string text;
  const auto line = [&](std::string_view name, const std::string& words) {
    text += fmt::format("{:<{}}{}\n", name, kIndent, wrapped(words, kIndent));
  };
  if (const std::optional<ByPart> energy = energy_of(results.hardware, results.run->total())) {
    const auto [watts, chip_watts, tops_per_watt] = efficiency_of(results, energy);
    line("Energy",
         fmt::format("{}, at a mean {} ({} on the chip){}: {}", prefixed_text(energy->total(), "J"),
                     prefixed_text(watts.value_or(0), "W"),
                     prefixed_text(chip_watts.value_or(0), "W"),
                     tops_per_watt > 0 ? fmt::format(" and {:.3g} TOPS/W", *tops_per_watt) : "",
                     part_shares_text(*energy)));
  }
  if (const std::optional<ByPart>& area = results.hardware.area)
    line("Area", fmt::format("{}: {}", area_text(area->total()), part_shares_text(*area)));
  if (!text.empty()) line("", "Energy and area are estimates, for comparing designs.");
  if (const auto& assumed = results.hardware.assumed_dram) line("", *assumed);
  const Hardware& hardware = results.hardware;
  const auto unknown = [&](std::string_view name, const std::vector<std::string>& keys) {
    if (!keys.empty()) line(name, "unknown, since there is " + missing_prices_text(keys, hardware));
  };
  unknown("Energy", missing_prices(hardware, actions_of(hardware, results.run->total())));
  unknown("Area", hardware.missing_area_prices);
  return text;
}

nlohmann::json energy_json(const Results& results) {
  const auto total = [](const std::optional<ByPart>& parts) {
    return parts ? nlohmann::json(parts->total()) : nlohmann::json();
  };
  const Hardware& hardware = results.hardware;
  nlohmann::json root{{"area_mm2", total(hardware.area)},
                      {"area", parts_json(hardware.area, "mm2")}};
  root["missing_prices"] = hardware.missing_area_prices;
  if (!results.run) return root;
  const SubgraphRun run = results.run->total();
  const Actions actions = actions_of(hardware, run);
  for (std::size_t action = 0; action < kActionNames.size(); ++action)
    root["actions"][kActionNames[action]] = number_json(actions.values[action]);
  for (const std::string& key : missing_prices(hardware, actions)) {
    if (std::ranges::count(hardware.missing_area_prices, key) == 0)
      root["missing_prices"].push_back(key);
  }
  const std::optional<ByPart> energy = energy_of(hardware, run);
  const auto [watts, chip_watts, tops_per_watt] = efficiency_of(results, energy);
  root["energy_joules"] = total(energy);
  root["energy"] = parts_json(energy, "joules");
  root["power_watts"] = number_json(watts);
  root["chip_power_watts"] = number_json(chip_watts);
  root["tops_per_watt"] = number_json(tops_per_watt);
  return root;
}

nlohmann::json number_json(const std::optional<double>& number) {
  if (!number) return nullptr;
  const bool is_whole = std::abs(*number) < 0x1p53 && *number == std::round(*number);
  return is_whole ? nlohmann::json(std::llround(*number)) : nlohmann::json(*number);
}

}  // namespace tilesim
