#include <map>

#include "sim/base/files.h"
#include "sim/formats/config/keys.h"
#include "sim/workload/ops/catalog.h"
#include "tests/support/jobs.h"

// The schemas and the manual's tables say what the readers take.
namespace tilesim::test {
namespace {

using Defaults = std::map<std::string, std::string>;

Defaults defaults_of_the_reader() {
  Defaults defaults;
  for (const ConfigKey& key : config_keys()) defaults.emplace(key.path, key.fallback);
  return defaults;
}

std::vector<std::string> texts_of(const Field& list) {
  std::vector<std::string> texts;
  for (const Field& item : list.items()) texts.push_back(item.text());
  return texts;
}

void collect_defaults(const Field& schema, const std::string& prefix, Defaults& defaults) {
  for (const Field& property : schema.at("properties").entries()) {
    const std::string path = prefix + property.node().key;
    if (property.find("properties")) {
      collect_defaults(property, path + ".", defaults);
      continue;
    }
    defaults[path] = property.find("default") ? property.at("default").text() : "";
    const ConfigKey* const key = find_config_key(path);
    if (key != nullptr && key->kind == KeyKind::kChoice) {
      EXPECT_THAT(texts_of(property.at("enum")), testing::ElementsAreArray(key->choices));
    }
  }
}

TEST(Reference, TheConfigSchemaHasEachKeyWithItsDefaultAndChoices) {
  const Node schema = read_document(kSourceDir / "schemas/config.json");
  Defaults defaults;
  collect_defaults(Field(schema), "", defaults);
  for (const char* no_setting : {"$schema", "version", "description", "extends"})
    EXPECT_EQ(defaults.erase(no_setting), 1U);
  EXPECT_EQ(defaults, defaults_of_the_reader());
}

TEST(Reference, TheManualHasEachConfigKeyWithItsDefault) {
  const std::string page = read_file(kSourceDir / "docs/config.md", 1 << 20);
  for (const auto& [path, fallback] : defaults_of_the_reader()) {
    const std::string row =
        fmt::format("\n| `{}` |{} |", path, fallback.empty() ? "" : " `" + fallback + "`");
    EXPECT_NE(page.find(row), std::string::npos) << row;
  }
}

TEST(Reference, TheWorkloadSchemaAndTheManualHaveEachOp) {
  const Node schema = read_document(kSourceDir / "schemas/workload.json");
  const Field types =
      Field(schema).at("properties").at("ops").at("items").at("properties").at("type").at("enum");
  const std::string page = read_file(kSourceDir / "docs/ops.md", 1 << 20);
  for (const std::string& type : op_types()) {
    EXPECT_THAT(texts_of(types), testing::Contains(type));
    EXPECT_NE(page.find("`" + type + "`"), std::string::npos) << type;
  }
}

}  // namespace
}  // namespace tilesim::test
