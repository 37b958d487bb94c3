#include "sim/input/formats/config/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <cmath>

#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

using Units = std::vector<std::pair<std::string, double>>;

Units size_units() {
  return {{"B", 1},    {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
          {"kB", 1e3}, {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12}};
}

Units prefixed(const std::string& unit) {
  return {{"f" + unit, 1e-15}, {"p" + unit, 1e-12}, {"n" + unit, 1e-9},
          {"u" + unit, 1e-6},  {"m" + unit, 1e-3},  {unit, 1}};
}

Units per(const Units& amounts, const Units& measures) {
  Units units;
  for (const auto& [amount, size] : amounts) {
    for (const auto& [measure, count] : measures)
      units.emplace_back(fmt::format("{}/{}", amount, measure), size / count);
  }
  return units;
}

// Without spaces, plurals and symbols, and with "byte" as "b".
std::string unit_key(std::string_view unit) {
  std::string key = keyword(unit);
  std::erase(key, '_');
  for (const auto& [symbol, plain] :
       {std::pair("µ", "u"), {"μ", "u"}, {"²", "2"}, {"^2", "2"}, {"/byte", "/b"}})
    boost::replace_all(key, symbol, plain);
  if (key.ends_with("cycles")) key.pop_back();
  for (const std::string_view word : {"bytes", "byte"}) {
    if (key.starts_with(word)) key.replace(0, word.size(), "b");
  }
  return key;
}

std::size_t end_of_number(std::string_view quantity) {
  return std::min(quantity.find_first_not_of("0123456789+-._eE"), quantity.size());
}

double read_quantity(const Field& field, const Units& units, std::string_view choices, double least,
                     double most) {
  const std::string& text = field.text();
  const std::optional<double> number = parse_number(text.substr(0, end_of_number(text)));
  const std::string unit = unit_of(text);
  if (number == 0 && least == 0 && unit.empty()) return 0;
  if (number && unit.empty()) field.fail("'{}' has no unit; add one of {}", text, choices);
  if (unit.size() >= 2 && std::isupper(static_cast<unsigned char>(unit[0])) != 0 &&
      unit[1] == 'b') {
    field.fail("'{}' may mean bits or bytes; give bytes, with a capital B", text);
  }
  if (unit.ends_with("/b")) field.fail("'{}' may mean bits or bytes; write /bit or /B", text);
  const auto found = std::ranges::find(units, unit_key(unit),
                                       [](const auto& known) { return unit_key(known.first); });
  if (!number || found == units.end())
    field.fail("cannot read '{}'; write a number such as 1.5, and one of {}", text, choices);
  const double value = *number * found->second;
  if (value < least)
    field.fail("'{}' is too small; it must be {}", text, least == 0 ? "0 or more" : "well above 0");
  if (value > most) field.fail("'{}' is past the limit for such a figure; lower it", text);
  return value;
}

double read_bytes(const Field& field, double least) {
  return read_quantity(field, size_units(), "B, KiB, MiB, GiB, kB, MB, GB", least,
                       limits::kCapacity);
}

}  // namespace

std::string unit_of(std::string_view quantity) {
  return boost::trim_left_copy(std::string(quantity.substr(end_of_number(quantity))));
}

Bytes read_size(const Field& field) { return Bytes(std::llround(read_bytes(field, 1))); }

bool is_zero_size(const Field& field) { return read_bytes(field, 0) == 0; }

double read_hertz(const Field& field) {
  if (keyword(field.text()).ends_with("ns"))
    return 1e9 / read_quantity(field, {{"ns", 1}}, "GHz, or a period in ns", 1e-6, 1e9);
  return read_quantity(field, {{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}, {"GHz", 1e9}},
                       "Hz, kHz, MHz, GHz", 1, limits::kFigure);
}

Cycles read_time(const Field& field, double clock_hz) {
  const Units units{{"cycles", 1},          {"ps", clock_hz / 1e12}, {"ns", clock_hz / 1e9},
                    {"us", clock_hz / 1e6}, {"µs", clock_hz / 1e6},  {"ms", clock_hz / 1e3}};
  return Cycles(read_quantity(field, units, "cycles, ns, us", 0, limits::kFigure));
}

Bandwidth read_bandwidth(const Field& field, double clock_hz) {
  if (keyword(field.text()) == "unlimited") return kUnlimited;
  Units units;
  for (const auto& [name, bytes] : size_units()) {
    units.emplace_back(name + "/cycle", bytes);
    units.emplace_back(name + "/s", bytes / clock_hz);
  }
  return Bandwidth(read_quantity(field, units, "B/cycle, GB/s, MB/s, TB/s, GiB/s",
                                 1 / limits::kFigure, 64 * limits::kFigure));
}

double read_price(const Field& field, Dimension dimension) {
  const auto read = [&](const Units& units, std::string_view choices) {
    return read_quantity(field, units, choices, 0, limits::kFigure);
  };
  const Units areas{{"um2", 1e-6}, {"mm2", 1}};
  Units sizes = size_units();
  sizes.emplace_back("bit", 1.0 / 8);
  switch (dimension) {
    case Dimension::kEnergy:
      return read(prefixed("J"), "fJ, pJ, nJ");
    case Dimension::kEnergyPerByte:
      return read(per(prefixed("J"), sizes), "pJ/B, pJ/bit");
    case Dimension::kPower:
      return read(prefixed("W"), "mW, W");
    case Dimension::kPowerPerArea:
      return read(per(prefixed("W"), areas), "mW/mm2, W/mm2");
    case Dimension::kArea:
      return read(areas, "um2, mm2");
    case Dimension::kAreaPerByte:
      return read(per(areas, sizes), "mm2/MiB, um2/B");
    case Dimension::kVoltage:
      return read(prefixed("V"), "V, mV");
    case Dimension::kCurrent:
      return read(prefixed("A"), "mA, A");
    case Dimension::kSeconds:
      return read(prefixed("s"), "us, ms, s");
    default:
      return read({{"nm", 1}}, "nm");
  }
}

}  // namespace tilesim
