#include "sim/formats/document/node.h"

#include <algorithm>
#include <utility>

#include "sim/base/error.h"
#include "sim/base/files.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

bool is_json(const std::filesystem::path& path, std::string_view text) {
  if (names_yaml(path)) return false;
  const std::size_t first = text.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return keyword(path.extension().string()) == ".json" ||
         (first != std::string_view::npos && (text[first] == '{' || text[first] == '/'));
}

}  // namespace

bool names_yaml(const std::filesystem::path& path) {
  const std::string extension = keyword(path.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

const Node* Node::find(std::string_view name) const {
  if (kind != Kind::kMap) return nullptr;
  const std::string wanted = keyword(name);
  const auto found = std::ranges::find_if(children, [&](const Node& child) {
    return child.key.size() == wanted.size() && keyword(child.key) == wanted;
  });
  return found == children.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view name) {
  return const_cast<Node*>(std::as_const(*this).find(name));
}

Node read_document(const std::filesystem::path& path) {
  const std::string text = read_file(path, limits::kTextFileBytes);
  Node root =
      is_json(path, text) ? parse_json(text, path.string()) : parse_yaml(text, path.string());
  if (root.kind == Node::Kind::kNull)
    refuse("{}: the file is empty; check that it was saved", path.string());
  return root;
}

}  // namespace tilesim
