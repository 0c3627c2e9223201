#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/job.hpp"
#include "model/node.hpp"

namespace berth::scheduler {

// One side of a constraint: plain text, or a reference such as "${meta.rack}".
// It points into the job, which must outlive it.
class Target {
 public:
  Target(std::string_view text, const Job& job);

  // Nothing if the node has no such value. The view points into the node or the job.
  std::optional<std::string_view> on(const Node& node) const;

 private:
  std::optional<std::string_view> text_;  // The value itself, or its key in `map_`.
  std::string Node::* field_ = nullptr;
  StringMap Node::* map_ = nullptr;
};

// A constraint or an affinity, ready to be tried on many nodes.
class Matcher {
 public:
  Matcher(std::string_view left, std::string_view operand, std::string_view right, const Job& job);

  // An unknown operator, or a pattern that does not parse, matches no node.
  bool matches(const Node& node) const;

 private:
  using Test = std::function<bool(std::string_view left)>;

  Target left_;
  std::string_view operand_;
  Target right_;
  mutable std::map<std::string_view, Test> tests_;  // By right-hand value, so that each is compiled once.
};

// Whether a comma-separated list holds `item`.
bool list_contains(std::string_view list, std::string_view item);

}  // namespace berth::scheduler
