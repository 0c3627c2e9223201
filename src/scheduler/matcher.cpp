#include "scheduler/matcher.hpp"

#include <algorithm>
#include <compare>
#include <memory>
#include <utility>

#include <re2/re2.h>

#include "base/text.hpp"
#include "model/version_constraint.hpp"

namespace berth::scheduler {
namespace {

using Test = std::function<bool(std::string_view)>;

std::string Node::* node_field(std::string_view name) {
  if (name == "node.unique.id") return &Node::id;
  if (name == "node.unique.name") return &Node::name;
  if (name == "node.datacenter") return &Node::datacenter;
  if (name == "node.class") return &Node::node_class;
  if (name == "node.pool") return &Node::node_pool;
  return nullptr;
}

std::partial_ordering compare(std::string_view left, std::string_view right) {
  if (const auto a = parse_integer(left), b = parse_integer(right); a && b) return *a <=> *b;
  if (const auto a = parse_number(left), b = parse_number(right); a && b) return *a <=> *b;
  return left <=> right;
}

bool never(std::string_view /*left*/) {
  return false;
}

Test order_test(bool (*accepts)(std::partial_ordering), std::string_view right) {
  return [=](std::string_view left) { return accepts(compare(left, right)); };
}

Test regexp_test(std::string_view pattern) {
  auto regexp = std::make_shared<const RE2>(std::string(pattern), RE2::Quiet);
  if (!regexp->ok()) return never;
  return [regexp](std::string_view left) { return RE2::PartialMatch(left, *regexp); };
}

Test version_test(std::string_view bounds, VersionRules rules) {
  Result<VersionConstraint> parsed = VersionConstraint::parse(bounds, rules);
  if (!parsed) return never;
  return [constraint = *std::move(parsed)](std::string_view left) { return constraint.allows(left); };
}

Test set_test(std::string_view list, bool needs_all) {
  return [items = split(list, ','), needs_all](std::string_view left) {
    const auto present = [left](std::string_view item) { return list_contains(left, trim(item)); };
    return needs_all ? std::ranges::all_of(items, present) : std::ranges::any_of(items, present);
  };
}

Test compile(std::string_view operand, std::string_view right) {
  if (operand == "<") return order_test([](std::partial_ordering order) { return order < 0; }, right);
  if (operand == "<=") return order_test([](std::partial_ordering order) { return order <= 0; }, right);
  if (operand == ">") return order_test([](std::partial_ordering order) { return order > 0; }, right);
  if (operand == ">=") return order_test([](std::partial_ordering order) { return order >= 0; }, right);
  if (operand == "regexp") return regexp_test(right);
  if (operand == "version") return version_test(right, VersionRules::version);
  if (operand == "semver") return version_test(right, VersionRules::semver);
  if (operand == "set_contains" || operand == "set_contains_all") return set_test(right, true);
  if (operand == "set_contains_any") return set_test(right, false);
  return never;
}

}  // namespace

Target::Target(std::string_view text, const Job& job) {
  if (!text.starts_with("${") || !text.ends_with('}')) {
    text_ = text;
    return;
  }
  const std::string_view name = text.substr(2, text.size() - 3);
  if (name.starts_with("attr.") || name.starts_with("meta.")) {
    map_ = name.starts_with("attr.") ? &Node::attributes : &Node::meta;
    text_ = name.substr(name.find('.') + 1);
  } else if (name == "node.region") {
    text_ = *job.region;  // A job is only ever stored in the region of its nodes.
  } else {
    field_ = node_field(name);
  }
}

std::optional<std::string_view> Target::on(const Node& node) const {
  if (field_ != nullptr) return node.*field_;
  if (map_ == nullptr) return text_;
  const StringMap& values = node.*map_;
  const auto found = values.find(*text_);
  if (found == values.end()) return std::nullopt;
  return found->second;
}

Matcher::Matcher(std::string_view left, std::string_view operand, std::string_view right, const Job& job)
    : left_(left, job), operand_(operand), right_(right, job) {}

bool Matcher::matches(const Node& node) const {
  const std::optional<std::string_view> left = left_.on(node);
  if (operand_ == "is_set") return left.has_value();
  if (operand_ == "is_not_set") return !left;

  const std::optional<std::string_view> right = right_.on(node);
  if (operand_ == "!=" || operand_ == "not") return left != right;
  if (!left || !right) return false;
  if (operand_ == "=" || operand_ == "==" || operand_ == "is") return left == right;

  Test& test = tests_[*right];
  if (!test) test = compile(operand_, *right);
  return test(*left);
}

bool list_contains(std::string_view list, std::string_view item) {
  return std::ranges::any_of(split(list, ','),
                             [item](std::string_view entry) { return trim(entry) == item; });
}

}  // namespace berth::scheduler
