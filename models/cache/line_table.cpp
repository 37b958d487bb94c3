#include "models/cache/line_table.h"

#include <limits>

namespace tilesim {

LineTable::Line LineTable::find(std::int64_t number) const {
  const auto found = bands_.upper_bound(number);
  if (found == bands_.end() || number < found->second.first) return {};
  const Band& band = found->second;
  return band.entries[(number - band.first) % band.pitch()];
}

LineBlock LineTable::isolate(const LineBlock& block, std::int64_t done) {
  const std::int64_t first = block.first + done;
  seek(block, first);
  const Band& band = recent_->second;
  const std::int64_t pitch = band.pitch();
  if (first - band.first >= pitch) split_off((first - band.first) / pitch);

  const std::int64_t left = block.columns - done;
  LineBlock part{first, std::min(left, band.first + pitch - first), 1, pitch};
  if (band.rows == 1) return part;
  if (part.columns == block.columns && pitch == block.pitch) {
    part.rows = std::min(band.rows, block.rows);
  } else if (part.columns == pitch && left > pitch) {
    part.rows = std::min(band.rows, left / pitch);
  }
  if (part.rows < band.rows) recent_ = split_off(part.rows);
  return part;
}

// An access mostly stays in its band, or goes on to the next.
void LineTable::seek(const LineBlock& block, std::int64_t number) {
  const auto found = [&] {
    return recent_ != bands_.end() && recent_->second.first <= number && number < recent_->first;
  };
  if (found()) return;
  if (recent_ != bands_.end()) ++recent_;
  if (found()) return;
  recent_ = bands_.upper_bound(number);
  if (!found()) add_band(block, number);
}

// Fills the gap before `recent_`, around that line: with the block's rows as far as they fit, and
// for a block of one row with a page.
void LineTable::add_band(LineBlock block, std::int64_t number) {
  constexpr std::int64_t kPageLines = 512;
  if (const std::int64_t fold = block.folds_at; fold > 0) {
    const std::int64_t done = (number - block.first) / fold;
    block = {block.first + done * fold, fold, block.columns / fold - done, fold};
  }
  const bool in_rows = block.rows > 1 && block.pitch <= kLongestPitch;
  const bool fits_row = block.indent >= 0 && block.indent + block.columns <= block.pitch;
  const std::int64_t pitch = in_rows ? block.pitch : kPageLines;
  const std::int64_t row = in_rows ? block.first - (fits_row ? block.indent : 0) : number & -pitch;

  const std::int64_t first =
      recent_ == bands_.begin() ? row : std::max(row, std::prev(recent_)->first);
  const std::int64_t gap_end =
      recent_ == bands_.end() ? std::numeric_limits<std::int64_t>::max() : recent_->second.first;
  const std::int64_t width = std::min(row + pitch, gap_end) - first;
  const std::int64_t rows =
      in_rows && width == pitch ? (std::min(row + block.rows * pitch, gap_end) - row) / pitch : 1;
  recent_ = bands_.emplace_hint(recent_, first + rows * width,
                                Band{first, rows, 0, std::vector<Line>(width)});
}

// Makes a band of the first rows of `recent_`, which keeps the rest.
LineTable::Bands::iterator LineTable::split_off(std::int64_t rows) {
  Band& rest = recent_->second;
  const auto front = bands_.emplace_hint(recent_, rest.first + rows * rest.pitch(), rest);
  front->second.rows = rows;
  rest.first = front->first;
  rest.rows -= rows;
  return front;
}

void LineTable::add_held(std::int64_t entries) {
  Band& band = recent_->second;
  size_ += entries * band.rows;
  band.held += entries;
  if (band.held == 0) recent_ = bands_.erase(recent_);
}

}  // namespace tilesim
