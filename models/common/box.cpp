#include "models/common/box.h"

namespace tilesim {

Index Box::origin() const {
  Index index;
  for (int axis = 0; axis < kMaxRank; ++axis) index[axis] = axes[axis].begin;
  return index;
}

bool Box::contains(const Index& index) const {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (index[axis] < axes[axis].begin || index[axis] >= axes[axis].end()) return false;
  }
  return true;
}

Box Box::intersection(const Box& other) const {
  Box common;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    common[axis] = Range::between(std::max(axes[axis].begin, other[axis].begin),
                                  std::min(axes[axis].end(), other[axis].end()));
  }
  return common;
}

}  // namespace tilesim
