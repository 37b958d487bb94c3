#include "tests/support/jobs.h"

namespace tilesim::test {
namespace {

using testing::HasSubstr;

std::string json_refusal(const std::string& text) {
  return refusal_of([&] { parse_json(text, "f.json"); });
}

std::string yaml_refusal(const std::string& text) {
  return refusal_of([&] { parse_yaml(text, "f.yaml"); });
}

TEST(Document, JsonKeepsItsLinesThroughCommentsAndCrlf) {
  const Node root =
      parse_json("\xEF\xBB\xBF{ // one\r\n /* two */ \"a\": [1,\r\n 2.5\r\n]}", "f.json");
  EXPECT_EQ(Field(root).at("A").items()[1].place(), "f.json:3: a[1]");
  EXPECT_EQ(Field(root).at("a").items()[1].number(), 2.5);
}

TEST(Document, WholeNumbersMayBeSpeltOtherwise) {
  const Node root = parse_yaml("[128, 128.0, 1.28e2, '128', +128]", "f.yaml");
  for (const Field& item : Field(root).items()) EXPECT_EQ(item.integer(1, 1000), 128);
}

TEST(Document, AMergeKeyAddsWhatIsMissing) {
  const Node root = parse_yaml("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n---\n", "f.yaml");
  EXPECT_EQ(Field(root).at("b").at("x").number(), 1);
  EXPECT_EQ(Field(root).at("b").at("y").number(), 3);
}

TEST(Document, ADuplicateKeyIsAnError) {
  EXPECT_THAT(json_refusal("{\"a\": 1,\n\"a\": 2}"), HasSubstr("f.json:2: duplicate key 'a'"));
  EXPECT_THAT(yaml_refusal("a: 1\nb: 2\na: 3"), HasSubstr("f.yaml:3: duplicate key 'a'"));
}

TEST(Document, BrokenTextNamesItsLine) {
  EXPECT_THAT(json_refusal("{\n\"a\": [1, 2,]\n}"), HasSubstr("f.json:2: not valid JSON"));
  EXPECT_THAT(yaml_refusal("a: 1\nb: [1, 2\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(yaml_refusal("a: 1\n---\nb: 2\n"), HasSubstr("one document"));
}

TEST(Document, RefusesDeepNestingAndAliasBombs) {
  EXPECT_THAT(json_refusal(std::string(100'000, '[')), HasSubstr("nest deeper"));
  EXPECT_THAT(yaml_refusal(std::string(100, '[') + std::string(100, ']')),
              HasSubstr("nest deeper"));
  std::string bomb = "a0: &a0 " + std::string(100'000, 'x') + "\n";
  for (int level = 1; level < 9; ++level)
    bomb +=
        fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(yaml_refusal(bomb), HasSubstr("with aliases expanded"));
  EXPECT_THAT(yaml_refusal("&a [*a]"), HasSubstr("alias stands inside"));
}

}  // namespace
}  // namespace tilesim::test
