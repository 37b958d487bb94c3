#include "models/common/region.h"

namespace tilesim {

Region Region::of_bytes(Address start, Bytes row, std::int64_t rows, Bytes pitch) {
  Region region{};
  region.base = start;
  region.run = row.count();
  if (rows > 1) region.repeat(rows, pitch.count());
  return region;
}

}  // namespace tilesim
