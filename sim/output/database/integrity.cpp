#include "sim/output/database/integrity.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

namespace tilesim {
namespace {

constexpr int kHeaderBytes = 100;
constexpr int kChangeCounterAt = 24;

std::int64_t pragma(SQLite::Database& database, const std::string& name) {
  return database.execAndGet("PRAGMA " + name).getInt64();
}

// Through SQLite's own descriptor: closing another would drop its locks.
void read_at(SQLite::Database& database, std::int64_t offset, std::string& bytes) {
  sqlite3_file* file = nullptr;
  database.check(
      sqlite3_file_control(database.getHandle(), "main", SQLITE_FCNTL_FILE_POINTER, &file));
  const int status =
      file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()), offset);
  if (status != SQLITE_OK) throw SQLite::Exception(sqlite3_errstr(status), status);
}

// How many transactions have changed the file.
std::int64_t change_count(SQLite::Database& database) {
  std::string bytes(4, 0);
  read_at(database, kChangeCounterAt, bytes);
  std::int64_t count = 0;
  for (const unsigned char byte : bytes) count = count * 256 + byte;
  return count;
}

// Of all but the header and the checksum's own page, which storing it changes.
std::int64_t checksum_of_pages(SQLite::Database& database) {
  const std::int64_t own_page =
      database.execAndGet("SELECT rootpage FROM sqlite_schema WHERE name = 'checksum'").getInt64();
  const std::int64_t page = pragma(database, "page_size");
  std::uint32_t checksum = 0;
  std::string bytes;
  const auto add = [&](std::int64_t first, std::int64_t end) {
    constexpr std::int64_t kPiece = 1 << 16;
    for (; first < end; first += kPiece) {
      bytes.resize(std::min(kPiece, end - first));
      read_at(database, first, bytes);
      checksum = checksum_of(bytes, checksum);
    }
  };
  add(kHeaderBytes, (own_page - 1) * page);
  add(own_page * page, pragma(database, "page_count") * page);
  return checksum;
}

}  // namespace

std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before) {
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void seal(SQLite::Database& database) {
  database.exec("CREATE TABLE checksum (crc32 INT, change_count INT)");
  database.exec(fmt::format("INSERT INTO checksum VALUES ({}, {})", checksum_of_pages(database),
                            change_count(database) + 1));
}

bool is_sealed(SQLite::Database& database) {
  if (!database.tableExists("checksum")) return false;
  SQLite::Statement sealed(database, "SELECT change_count FROM checksum");
  return sealed.executeStep() && sealed.getColumn(0).getInt64() == change_count(database);
}

bool is_intact(SQLite::Database& database, const std::filesystem::path& file) try {
  const std::int64_t length = pragma(database, "page_count") * pragma(database, "page_size");
  const bool has_log = database.execAndGet("PRAGMA journal_mode").getString() == "wal";
  if (!has_log && std::cmp_less(std::filesystem::file_size(file), length)) return false;
  if (is_sealed(database)) {
    return database.execAndGet("SELECT crc32 FROM checksum").getInt64() ==
           checksum_of_pages(database);
  }
  return database.execAndGet("PRAGMA integrity_check(1)").getString() == "ok";
} catch (const SQLite::Exception& error) {
  if (error.getErrorCode() != SQLITE_CORRUPT) throw;
  return false;
}

}  // namespace tilesim
