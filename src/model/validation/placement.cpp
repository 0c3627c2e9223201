#include <algorithm>
#include <array>
#include <set>

#include <re2/re2.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "model/validation/checks.hpp"
#include "model/version_constraint.hpp"

namespace berth::validation {
namespace {

constexpr auto comparing_operators =
    std::to_array<std::string_view>({"=", "==", "is", "!=", "not", "<", "<=", ">", ">=", "regexp", "version",
                                     "semver", "set_contains", "set_contains_all", "set_contains_any"});
constexpr auto constraint_only_operators =
    std::to_array<std::string_view>({"is_set", "is_not_set", "distinct_hosts", "distinct_property"});
constexpr auto node_properties =
    std::to_array<std::string_view>({"${node.unique.id}", "${node.unique.name}", "${node.datacenter}",
                                     "${node.class}", "${node.pool}", "${node.region}"});
constexpr auto attribute_families = std::to_array<std::string_view>({"${attr.", "${meta.", "${device."});

constexpr int64_t max_regexp_memory = 1 << 20;

bool compares(std::string_view operand) {
  return std::ranges::find(comparing_operators, operand) != comparing_operators.end();
}

void check_attribute(const Report& report, std::string_view attribute) {
  if (!report.require({"l_target", "attribute"}, attribute) || !attribute.starts_with("${")) return;
  if (!attribute.ends_with('}')) {
    return report.error("l_target", fmt::format("attribute {} does not end in a brace", quote(attribute)));
  }
  const bool known = std::ranges::find(node_properties, attribute) != node_properties.end() ||
                     std::ranges::any_of(attribute_families, [&](std::string_view family) {
                       return attribute.starts_with(family);
                     });
  if (known) return;
  std::string hint = did_you_mean(attribute, node_properties);
  if (hint.empty()) hint = "use ${attr.NAME}, ${meta.NAME} or one of " + join(node_properties, ", ");
  report.error("l_target", fmt::format("nodes have no attribute {}", quote(attribute)), std::move(hint));
}

void check_regexp(const Report& report, const std::string& pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(max_regexp_memory);
  const RE2 compiled(pattern, options);
  if (compiled.ok()) return;
  report.error("r_target", fmt::format("{} is not a valid regular expression: {}", quote(pattern),
                                       split(compiled.error(), ':').front()));
}

void check_compared_value(const Report& report, std::string_view operand, const std::string& value) {
  if (operand == "regexp") return check_regexp(report, value);
  if (!report.require({"r_target", "value"}, value)) return;
  if (operand != "version" && operand != "semver") return;
  const auto parsed =
      VersionConstraint::parse(value, operand == "semver" ? VersionRules::semver : VersionRules::version);
  if (!parsed) report.error("r_target", parsed.error().message);
}

void report_unknown_operator(const Report& report, std::string_view operand, bool in_constraint) {
  std::vector<std::string_view> known(comparing_operators.begin(), comparing_operators.end());
  if (in_constraint)
    known.insert(known.end(), constraint_only_operators.begin(), constraint_only_operators.end());
  std::string hint = did_you_mean(operand, known);
  if (hint.empty()) hint = "use one of " + join(known, " ");
  report.error("operand", fmt::format("unknown operator {}", quote(operand)), std::move(hint));
}

void check_constraint(const Report& report, const Constraint& constraint, ConstraintLevel level) {
  const auto& [attribute, value, operand] = constraint;
  if (operand != "distinct_hosts") check_attribute(report, attribute);

  if (compares(operand)) {
    check_compared_value(report, operand, value);
  } else if (operand == "is_set" || operand == "is_not_set") {
    if (!value.empty()) report.error("r_target", fmt::format("the operator {} takes no value", operand));
  } else if (operand != "distinct_hosts" && operand != "distinct_property") {
    report_unknown_operator(report, operand, true);
  } else if (level != ConstraintLevel::job_or_group) {
    report.error("operand", fmt::format("{} applies to whole allocations", operand),
                 "move the constraint to the group or the job");
  } else if (operand == "distinct_property" && !value.empty() && parse_integer(value).value_or(0) < 1) {
    report.error(
        "r_target",
        fmt::format("the value of distinct_property must be a count of 1 or more, not {}", quote(value)));
  }
}

void check_affinity(const Report& report, const Affinity& affinity) {
  report.require({"l_target", "attribute"}, affinity.l_target);
  if (compares(affinity.operand)) {
    check_compared_value(report, affinity.operand, affinity.r_target);
  } else {
    report_unknown_operator(report, affinity.operand, false);
  }
  if (*affinity.weight == 0) report.error("weight", "a weight of 0 has no effect", "remove the affinity");
  report.between("weight", *affinity.weight, -100, 100);
}

void check_spread(const Report& report, const Spread& spread) {
  report.require("attribute", spread.attribute);
  report.between("weight", *spread.weight, 1, 100);
  std::set<std::string_view> seen;
  int64_t total = 0;
  for (size_t i = 0; i < spread.spread_target.size(); ++i) {
    const SpreadTarget& target = spread.spread_target[i];
    if (!seen.insert(target.value).second) {
      report.in_item("spread_target", i, "target", target.value).error("", "this target is listed twice");
    }
    total += target.percent;
  }
  if (total > 100)
    report.error("", fmt::format("the targets add up to {} percent, which is more than 100", total));
}

}  // namespace

void check_constraints(const Report& report, const List<Constraint>& constraints, ConstraintLevel level) {
  for (size_t i = 0; i < constraints.size(); ++i) {
    check_constraint(report.in_item("constraints", i, "constraint"), constraints[i], level);
  }
}

void check_affinities(const Report& report, const List<Affinity>& affinities, const Job& job) {
  if (kind_of(job) == JobKind::system && !affinities.empty()) {
    return report.error("affinities/0", "a system job runs on every eligible node, so it takes no affinity");
  }
  for (size_t i = 0; i < affinities.size(); ++i) {
    check_affinity(report.in_item("affinities", i, "affinity"), affinities[i]);
  }
}

void check_spreads(const Report& report, const List<Spread>& spreads, const Job& job) {
  if (kind_of(job) == JobKind::system && !spreads.empty()) {
    return report.error("spreads/0", "a system job runs on every eligible node, so it takes no spread");
  }
  for (size_t i = 0; i < spreads.size(); ++i) {
    check_spread(report.in_item("spreads", i, "spread"), spreads[i]);
  }
}

}  // namespace berth::validation
