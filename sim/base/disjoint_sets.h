#pragma once

#include <boost/pending/disjoint_sets.hpp>

namespace tilesim {

// Include from source files only: the Boost header is slow to compile.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : sets_(count) {}
  void join(std::size_t a, std::size_t b) { sets_.union_set(a, b); }
  std::size_t root(std::size_t member) { return sets_.find_set(member); }

 private:
  boost::disjoint_sets_with_storage<> sets_;
};

}  // namespace tilesim
