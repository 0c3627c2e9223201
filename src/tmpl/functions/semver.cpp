#include <algorithm>
#include <array>
#include <compare>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"

// Sprig's versions. Its ranges (^, ~, wildcards, ||) are not those of a job's constraints.
namespace berth::tmpl {
namespace {

constexpr size_t longest_version_text = 1024;

struct Version {
  std::array<uint64_t, 3> numbers{};
  size_t given = 0;  // How many numbers come before a wildcard or the end.
  std::string prerelease;
  std::string metadata;
};

std::optional<Version> read_version(std::string_view text, bool allows_wildcards) {
  static const RE2 grammar(
      R"(v?(\d+|[xX*])(?:\.(\d+|[xX*]))?(?:\.(\d+|[xX*]))?)"
      R"((?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?)");
  std::array<std::string, 3> parts;
  Version version;
  if (!RE2::FullMatch(std::string(text), grammar, &parts[0], &parts[1], &parts[2], &version.prerelease,
                      &version.metadata))
    return std::nullopt;
  for (const std::string& part : parts) {
    const std::optional<uint64_t> number = read_unsigned(part);
    if (!number)
      return part.empty() || (allows_wildcards && part.size() == 1) ? std::optional(version) : std::nullopt;
    version.numbers[version.given++] = *number;
  }
  return version;
}

std::strong_ordering compare_versions(const Version& left, const Version& right) {
  if (left.numbers != right.numbers) return left.numbers <=> right.numbers;
  if (left.prerelease.empty() || right.prerelease.empty())
    return left.prerelease.empty() <=> right.prerelease.empty();
  const auto ranks = [](std::string_view prerelease) {
    std::vector<std::tuple<bool, uint64_t, std::string_view>> identifiers;  // Numbers come before words.
    for (const std::string_view identifier : split(prerelease, '.')) {
      const std::optional<uint64_t> number = read_unsigned(identifier);
      identifiers.emplace_back(!number, number.value_or(0), identifier);
    }
    return identifiers;
  };
  return ranks(left.prerelease) <=> ranks(right.prerelease);
}

bool satisfies(const Version& version, std::string_view operation, const Version& bound) {
  const auto shares = [&](size_t count) {
    return std::equal(bound.numbers.begin(), bound.numbers.begin() + count, version.numbers.begin());
  };
  const std::strong_ordering order = compare_versions(version, bound);
  const bool is_partial = bound.given < 3;
  const bool is_within = is_partial ? shares(bound.given) : std::is_eq(order);
  if (!version.prerelease.empty() && bound.prerelease.empty() && (operation != "!=" || is_partial))
    return false;
  if (operation == "!=") return !is_within;
  if (operation == "<") return std::is_lt(order);
  if (operation == ">") return std::is_gt(order) && !is_within;
  if (operation == "<=" || operation == "=<") return std::is_lt(order) || is_within;
  if (std::is_lt(order)) return false;
  if (operation == ">=" || operation == "=>") return true;
  if (operation.starts_with('~')) return shares(std::min<size_t>(bound.given, 2));
  if (operation != "^") return is_within;
  const size_t fixed = bound.numbers[0] > 0 ? 1 : (bound.numbers[1] > 0 ? 2 : 3);
  return shares(std::min(fixed, bound.given));
}

Version version_at(const Call& call, size_t argument) {
  call.heap().spend(50 + 4 * call[argument].size());
  const auto version =
      call[argument].size() > longest_version_text ? std::nullopt : read_version(call.text(argument), false);
  if (!version) call.refuse(argument, "is not a version");
  return *version;
}

// Conditions that must all hold, as in ">= 1.2, < 2".
bool satisfies_all(const Call& call, const Version& version, std::string_view conditions) {
  static const RE2 condition(R"([\s,]*(!=|>=|=>|<=|=<|~>|[=<>~^]|)\s*([^\s,]+)(?:\s+-\s+([^\s,]+))?[\s,]*)");
  re2::StringPiece rest(conditions.data(), conditions.size());
  bool holds = true;
  do {
    call.heap().spend(100 + call[1].size());
    std::string operation;
    std::string from;
    std::string to;
    const auto bound =
        RE2::Consume(&rest, condition, &operation, &from, &to) ? read_version(from, true) : std::nullopt;
    const auto upper = to.empty() ? bound : read_version(to, true);
    if (!bound || !upper) call.refuse(0, "is not a range of versions");
    holds &= to.empty() ? satisfies(version, operation, *bound)
                        : satisfies(version, ">=", *bound) && satisfies(version, "<=", *upper);
  } while (!rest.empty());
  return holds;
}

Value is_in_range(Call& call) {
  if (call[0].size() > longest_version_text) call.refuse(0, "is too long");
  const Version version = version_at(call, 1);
  bool holds = false;
  for (const Value& alternative : split_text(call.heap(), call.text(0), "||").items()) {
    holds |= satisfies_all(call, version, alternative.as_string());
  }
  return Value::boolean(holds);
}

// The value keeps its text, and each method reads that again.
Version version_in(Heap& heap, const Value& value) {
  heap.spend(50 + 4 * value.field(0).size());
  return *read_version(value.field(0).as_string(), false);
}

std::string version_as_text(const Value& value) {
  return std::string(value.field(1).as_string());
}

int order_against_argument(const Call& call) {
  if (!call[0].is(call.self().type())) call.refuse_type(0, "a version");
  const auto order = compare_versions(version_in(call.heap(), call.self()), version_in(call.heap(), call[0]));
  return std::is_lt(order) ? -1 : (std::is_gt(order) ? 1 : 0);
}

Value number_of_version(const Call& call, size_t index) {
  return Value::unsigned_integer(version_in(call.heap(), call.self()).numbers[index]);
}

constexpr auto version_fields =
    std::to_array<Field>({{"original", &types::string}, {"canonical", &types::string}});
constexpr auto version_methods = std::to_array<Function>({
    {"Major", "", [](Call& call) { return number_of_version(call, 0); }},
    {"Minor", "", [](Call& call) { return number_of_version(call, 1); }},
    {"Patch", "", [](Call& call) { return number_of_version(call, 2); }},
    {"Prerelease", "",
     [](Call& call) { return call.string(version_in(call.heap(), call.self()).prerelease); }},
    {"Metadata", "", [](Call& call) { return call.string(version_in(call.heap(), call.self()).metadata); }},
    {"Original", "", [](Call& call) { return call.self().field("original"); }},
    {"String", "", [](Call& call) { return call.self().field("canonical"); }},
    {"Compare", "a", [](Call& call) { return Value::integer(order_against_argument(call)); }},
    {"LessThan", "a", [](Call& call) { return Value::boolean(order_against_argument(call) < 0); }},
    {"GreaterThan", "a", [](Call& call) { return Value::boolean(order_against_argument(call) > 0); }},
    {"Equal", "a", [](Call& call) { return Value::boolean(order_against_argument(call) == 0); }},
});
constexpr Type version_type{.name = "*semver.Version",
                            .kind = Kind::record,
                            .pointer = true,
                            .fields = version_fields,
                            .methods = version_methods,
                            .text = version_as_text,
                            .json_text = version_as_text};

Value make_version(Call& call) {
  const Version version = version_at(call, 0);
  std::string text = fmt::format("{}.{}.{}", version.numbers[0], version.numbers[1], version.numbers[2]);
  if (!version.prerelease.empty()) text += "-" + version.prerelease;
  if (!version.metadata.empty()) text += "+" + version.metadata;
  return call.heap().record(version_type, {call[0], call.string(std::move(text))});
}

constexpr auto semver_table = std::to_array<Function>({
    {"sprig_semver", "s", make_version},
    {"sprig_semverCompare", "ss", is_in_range},
});

}  // namespace

std::span<const Function> semver_functions() {
  return semver_table;
}

}  // namespace berth::tmpl
