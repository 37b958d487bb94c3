#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace SQLite {
class Database;
}

// Finds damage in an SQLite file. SQLite itself reads a missing tail as zeros, and has no
// checksums.
namespace tilesim {

// CRC-32, continued from `before`.
std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before = 0);

// Stores a checksum of the finished file in its table `checksum`.
void seal(SQLite::Database& database);

// Whether it has a checksum, and was not changed through SQLite since.
bool is_sealed(SQLite::Database& database);

// Whether the file has its full length and matches its checksum. Without one, or after a change
// through SQLite, the check is of its structure.
bool is_intact(SQLite::Database& database, const std::filesystem::path& file);

}  // namespace tilesim
