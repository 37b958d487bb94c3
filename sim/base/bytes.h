#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>
#include <string>
#include <type_traits>

// Carries results from a child process to its parent. Both are the same program, so the bytes are
// no stored format. Include from source files only.
namespace tilesim {

template <class Archive, class Plain>
requires(std::is_aggregate_v<Plain>&& std::is_trivially_copyable_v<Plain>) void serialize(
    Archive& archive, Plain& value) {
  archive(cereal::binary_data(&value, sizeof value));
}

template <class... Values>
std::string to_bytes(const Values&... values) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(values...);
  return std::move(stream).str();
}

template <class... Values>
void from_bytes(const std::string& bytes, Values&... values) {
  std::istringstream stream(bytes);
  cereal::BinaryInputArchive{stream}(values...);
}

}  // namespace tilesim
