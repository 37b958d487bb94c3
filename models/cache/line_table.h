#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

namespace tilesim {

// What a cache knows of each line that it holds, by the line's number. Only the pages that hold
// a line take memory.
class LineTable {
 public:
  struct Line {
    std::uint32_t group : 31 = 0;  // 0: not in the cache
    std::uint32_t dirty : 1 = 0;
  };

  std::int64_t size() const { return size_; }

  // Null if the line is not held.
  Line* find(std::int64_t number) {
    if (number / kPageLines != recent_number_) {
      const auto found = pages_.find(recent_number_ = number / kPageLines);
      recent_ = found == pages_.end() ? nullptr : &found->second;
    }
    if (recent_ == nullptr) return nullptr;
    Line& line = recent_->lines[number % kPageLines];
    return line.group == 0 ? nullptr : &line;
  }

  // These two follow a find() of the same line.
  void insert(std::int64_t number, Line line) {
    if (recent_ == nullptr) recent_ = &pages_[recent_number_];
    recent_->lines[number % kPageLines] = line;
    ++recent_->held;
    ++size_;
  }

  void erase(std::int64_t number) {
    recent_->lines[number % kPageLines] = {};
    --size_;
    if (--recent_->held > 0) return;
    pages_.erase(recent_number_);
    recent_ = nullptr;
  }

 private:
  static constexpr std::uint64_t kPageLines = 512;

  struct Page {
    std::int64_t held = 0;
    std::array<Line, kPageLines> lines;
  };

  std::unordered_map<std::uint64_t, Page> pages_;
  std::uint64_t recent_number_ = ~std::uint64_t{0};
  Page* recent_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace tilesim
