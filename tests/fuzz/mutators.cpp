#include "tests/fuzz/mutators.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <onnx/onnx_pb.h>
#include <sqlite3.h>

#include <array>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <vector>

namespace tilesim::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <class Items>
const auto& any_of(const Items& items, Random& random) {
  return items[random() % items.size()];
}

std::int64_t awkward_integer(Random& random) {
  static constexpr std::array<std::int64_t, 8> kEdges{
      -1, 1'000'000, 999'999'999, 1'000'000'000, -1'000'000'000, INT32_MAX, INT64_MAX, INT64_MIN};
  switch (random() % 4) {
    case 0:
      return any_of(kEdges, random);
    case 1:
      return std::int64_t{1} << random() % 48;
    default:
      return static_cast<std::int64_t>(random() % 12) - 2;
  }
}

double awkward_real(Random& random) {
  static constexpr std::array<double, 8> kEdges{0.5,   1e-15, 1e15, 1e30,
                                                -1e30, 1e-40, NAN,  INFINITY};
  return random() % 2 == 0 ? any_of(kEdges, random) : static_cast<double>(awkward_integer(random));
}

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kBetween = " \n\t,:[]{}\"";
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(kBetween, at)) != text.npos;) {
    words.push_back(text.substr(at, text.find_first_of(kBetween, at) - at));
    at += words.back().size();
  }
  return words;
}

struct Slot {
  Message* message;
  const FieldDescriptor* field;
  int index;  // -1 where the field is not repeated
};

void find_slots(Message& message, std::vector<Slot>& slots, std::vector<std::string>& strings) {
  const auto& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool many = field->is_repeated();
    for (int i = 0; i < (many ? access.FieldSize(message, field) : 1); ++i) {
      slots.push_back({&message, field, many ? i : -1});
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        strings.push_back(many ? access.GetRepeatedString(message, field, i)
                               : access.GetString(message, field));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        find_slots(many ? *access.MutableRepeatedMessage(&message, field, i)
                        : *access.MutableMessage(&message, field),
                   slots, strings);
      }
    }
  }
}

// A repeated field gets one more item.
void write_awkward(const Slot& slot, const std::vector<std::string>& strings, Random& random) {
  using Access = google::protobuf::Reflection;
  const auto [message, field, index] = slot;
  const Access& access = *message->GetReflection();
  const auto write = [&](auto set, auto add, auto value) {
    (access.*(slot.index < 0 ? set : add))(slot.message, slot.field, value);
  };
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    write(&Access::SetInt64, &Access::AddInt64, awkward_integer(random));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
    write(&Access::SetInt32, &Access::AddInt32, static_cast<std::int32_t>(random() % 24));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_FLOAT) {
    write(&Access::SetFloat, &Access::AddFloat, static_cast<float>(awkward_real(random)));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    write(&Access::SetString, &Access::AddString, any_of(strings, random));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE && index >= 0) {
    const Message& original = access.GetRepeatedMessage(*message, field, index);
    access.AddMessage(message, field)->CopyFrom(original);
  }
}

std::vector<std::string> first_cells(const SQLite::Database& database, const std::string& sql) {
  std::vector<std::string> cells;
  for (SQLite::Statement rows(database, sql); rows.executeStep();)
    cells.push_back(rows.getColumn(0).getString());
  return cells;
}

void change_cell(SQLite::Database& database, Random& random) {
  const auto any_cell = [&](const std::string& sql) {
    const std::vector<std::string> cells = first_cells(database, sql);
    return cells.empty() ? std::string() : any_of(cells, random);
  };
  const std::string table = any_cell("SELECT name FROM sqlite_schema WHERE type = 'table'");
  const std::string column =
      any_cell(fmt::format("SELECT name FROM pragma_table_info('{}')", table));
  const std::string row = "WHERE rowid = " + any_cell("SELECT rowid FROM " + table);
  if (random() % 8 == 0) {
    database.exec(fmt::format("DELETE FROM {} {}", table, row));
    return;
  }
  std::string text = any_cell(fmt::format("SELECT {} FROM {}", column, table));
  mutate_text(text, random);
  SQLite::Statement update(database, fmt::format("UPDATE {} SET {} = ? {}", table, column, row));
  if (random() % 8 != 0) update.bind(1, text);
  update.exec();
}

}  // namespace

void mutate_text(std::string& text, Random& random) {
  const std::vector<std::string_view> words = words_of(text);
  if (words.empty()) return;
  const std::string_view word = any_of(words, random);
  std::string other(any_of(words, random));
  if (std::isdigit(static_cast<unsigned char>(word.back())) != 0) {
    other = random() % 8 == 0 ? std::to_string(awkward_real(random))
                              : std::to_string(awkward_integer(random));
  }
  if (random() % 8 == 0) other = std::string(word) + ", " + other;
  text.replace(word.data() - text.data(), word.size(), other);
}

void mutate_model(std::string& bytes, Random& random) {
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes)) return;
  std::vector<Slot> slots;
  std::vector<std::string> strings{""};
  find_slots(model, slots, strings);
  if (slots.empty()) return;
  const Slot slot = any_of(slots, random);
  const auto& access = *slot.message->GetReflection();
  const bool writes = random() % 6 != 0;
  if (writes) write_awkward(slot, strings, random);
  if (slot.index >= 0 && (!writes || random() % 4 != 0)) {
    const int last = access.FieldSize(*slot.message, slot.field) - 1;
    access.SwapElements(slot.message, slot.field, slot.index, last);
    access.RemoveLast(slot.message, slot.field);
  } else if (!writes) {
    access.ClearField(slot.message, slot.field);
  }
  bytes = model.SerializeAsString();
}

void mutate_database(std::string& bytes, Random& random) try {
  sqlite3_int64 size = std::ssize(bytes);
  std::string copy = bytes + std::string(bytes.size(), 0);  // with room to grow
  SQLite::Database database(":memory:", SQLITE_OPEN_READWRITE);
  database.check(sqlite3_deserialize(database.getHandle(), "main",
                                     reinterpret_cast<unsigned char*>(copy.data()), size,
                                     std::ssize(copy), 0));
  change_cell(database, random);
  sqlite3_serialize(database.getHandle(), "main", &size, SQLITE_SERIALIZE_NOCOPY);
  bytes = copy.substr(0, size);
} catch (const SQLite::Exception&) {
  return;  // an empty table, or a file that earlier changes have broken
}

}  // namespace tilesim::fuzz
