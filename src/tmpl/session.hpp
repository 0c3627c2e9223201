#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "tmpl/heap.hpp"
#include "tmpl/template.hpp"

namespace berth::tmpl {

class Pattern;

// The state of one render, which its functions share.
struct Session {
  explicit Session(const Inputs& given)
      : inputs(given), heap(given.steps, given.memory_bytes), random(given.seed) {}

  const Inputs& inputs;
  Heap heap;
  SeededRandom random;
  Value scratch;
  bool may_hold_secret = false;  // Until it does, no value can be one.
  std::vector<Lookup> lookups;
  std::map<Query, size_t> lookup_indexes;
  std::map<std::string, Value> remembered;
  std::map<std::string_view, std::shared_ptr<const Pattern>> patterns;
  // Gives the output of a defined template.
  std::function<Value(std::string_view name, const Value& dot)> run_template;
};

}  // namespace berth::tmpl
