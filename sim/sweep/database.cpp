#include "sim/sweep/database.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>

#include "sim/base/error.h"

namespace tilesim {
namespace {

constexpr int kSweepApplicationId = 0x54537377;  // "TSsw"
constexpr int kSweepSchemaVersion = 1;
constexpr int kLockWaitMilliseconds = 60'000;

constexpr const char* kSweepSchema = R"(
PRAGMA application_id = {};
PRAGMA user_version = {};
CREATE TABLE sweep (definition TEXT NOT NULL);
CREATE TABLE points (point INTEGER PRIMARY KEY, workload TEXT NOT NULL, settings TEXT NOT NULL,
  status TEXT NOT NULL, reason TEXT, schedule TEXT, {} NUMERIC);
)";

[[noreturn]] void refuse_foreign_file() {
  refuse("is no database of a sweep; name one that `tilesim sweep -o` wrote, or a new file for -o");
}

void insert_row(SQLite::Database& database, const Definition& definition, const Row& row) {
  SQLite::Statement insert(
      database, fmt::format("REPLACE INTO points SELECT :point, :workload, :settings, :status, "
                            "nullif(:reason, ''), nullif(:schedule, ''), :{} WHERE NOT EXISTS "
                            "(SELECT * FROM points WHERE point = :point AND status != '{}')",
                            fmt::join(kMetricNames, ", :"), point_status::kCrashed));
  int place = 0;
  insert.bind(++place, row.point);
  for (const std::string& text : {definition.workloads[definition.workload_at(row.point)],
                                  nlohmann::json(definition.settings_at(row.point)).dump(),
                                  row.status, row.reason, row.schedule})
    insert.bind(++place, text);
  for (const std::optional<double>& metric : row.metrics)
    metric ? insert.bind(++place, *metric) : insert.bind(++place);
  insert.exec();
}

}  // namespace

SweepDatabase::SweepDatabase(const std::string& path) : name_(path) {
  guarded([&] {
    // For writing where it may, so that SQLite can undo what a kill cut short.
    open(std::filesystem::absolute(path), SQLite::OPEN_READWRITE);
    read_definition();
  });
}

SweepDatabase::SweepDatabase(const std::optional<std::string>& path, const Definition& definition)
    : name_(path.value_or("the table in memory")) {
  guarded([&] {
    open(path ? std::filesystem::absolute(*path).string() : ":memory:",
         SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    if (!path || std::filesystem::file_size(*path) == 0) create(definition);
    read_definition();
    transaction.commit();
  });
  require_same(definition, "this one");
}

SweepDatabase::~SweepDatabase() = default;

void SweepDatabase::guarded(const std::function<void()>& work) const {
  at_place(name_, [&] {
    try {
      work();
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() == SQLITE_NOTADB) refuse_foreign_file();
      refuse("{}; check the path, its permissions and the free space", error.what());
    }
  });
}

void SweepDatabase::open(const std::string& file, int flags) {
  namespace fs = std::filesystem;
  if (fs::path(file).is_absolute() && fs::exists(file) && !fs::is_regular_file(file))
    refuse("is not a plain file; name one");
  database_ = std::make_unique<SQLite::Database>(file, flags, kLockWaitMilliseconds);
}

void SweepDatabase::create(const Definition& definition) {
  database_->exec(fmt::format(fmt::runtime(kSweepSchema), kSweepApplicationId, kSweepSchemaVersion,
                              fmt::join(kMetricNames, " NUMERIC, ")));
  SQLite::Statement insert(*database_, "INSERT INTO sweep VALUES (?)");
  insert.bind(1, definition.to_json());
  insert.exec();
}

void SweepDatabase::read_definition() {
  if (database_->execAndGet("PRAGMA application_id").getInt() != kSweepApplicationId)
    refuse_foreign_file();
  const int version = database_->execAndGet("PRAGMA user_version").getInt();
  if (version != kSweepSchemaVersion) {
    refuse("has schema version {}, and this tilesim reads version {}; use the one that wrote it",
           version, kSweepSchemaVersion);
  }
  definition_ = Definition::from_json(database_->execAndGet("SELECT definition FROM sweep"));
}

void SweepDatabase::require_same(const Definition& definition, const std::string& whose) const {
  if (const std::optional<std::string> difference = definition.difference(definition_)) {
    refuse(
        "{}: holds another sweep than {}: they differ in {}; keep each sweep in files of its own",
        name_, whose, *difference);
  }
}

void SweepDatabase::put(const Row& row) {
  guarded([&] { insert_row(*database_, definition_, row); });
}

void SweepDatabase::put_all(const SweepDatabase& other) {
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    other.each_row([&](const Row& row) { insert_row(*database_, definition_, row); });
    transaction.commit();
  });
}

void SweepDatabase::each_row(const std::function<void(Row&)>& visit) const {
  SQLite::Statement query(
      *database_, fmt::format("SELECT point, status, reason, schedule, {} FROM points WHERE "
                              "point BETWEEN 0 AND {} ORDER BY point",
                              fmt::join(kMetricNames, ", "), definition_.size() - 1));
  while (query.executeStep()) {
    int column = 0;
    Row row{query.getColumn(column++).getInt64()};
    for (std::string* text : {&row.status, &row.reason, &row.schedule})
      *text = query.getColumn(column++).getString();
    for (std::optional<double>& metric : row.metrics) {
      const SQLite::Column cell = query.getColumn(column++);
      if (!cell.isNull()) metric = cell.getDouble();
    }
    visit(row);
  }
}

std::vector<Row> SweepDatabase::rows() const {
  std::vector<Row> rows;
  guarded([&] {
    each_row([&](const Row& row) {
      rows.push_back({row.point, row.status, row.reason, "", row.metrics});
    });
  });
  return rows;
}

}  // namespace tilesim
