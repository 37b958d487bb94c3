#pragma once

#include <string>
#include <string_view>

#include "models/common/units.h"
#include "sim/input/formats/document/field.h"

// Numbers with units. A bare number is refused with the list of units, except a time of 0.
namespace tilesim {

// What follows the number, as written.
std::string unit_of(std::string_view quantity);

Bytes read_size(const Field& field);
// 0 needs no unit.
bool is_zero_size(const Field& field);
// Also takes a period in ns.
double read_hertz(const Field& field);
Cycles read_time(const Field& field, double clock_hz);
// Also takes `unlimited`.
Bandwidth read_bandwidth(const Field& field, double clock_hz);

enum class Dimension : std::uint8_t {
  kEnergy,
  kEnergyPerByte,
  kPower,
  kPowerPerArea,
  kArea,
  kAreaPerByte,
  kVoltage,
  kCurrent,
  kSeconds,
  kLength
};
// In joules, watts, square millimetres, bytes, volts, amperes, seconds and nanometres. 0 needs no
// unit.
double read_price(const Field& field, Dimension dimension);

}  // namespace tilesim
