#include "docker/usage.hpp"

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "base/json_reader.hpp"

namespace berth::docker {
namespace {

std::optional<int64_t> number_at(JsonNode node, std::initializer_list<std::string_view> path) {
  for (const std::string_view key : path) {
    const std::optional<JsonNode> member = node.find(key);
    if (!member) return std::nullopt;
    node = *member;
  }
  if (node.kind() != JsonNode::Kind::number) return std::nullopt;
  const double number = node.as_number();
  if (number < 0 || number >= static_cast<double>(INT64_MAX)) return std::nullopt;
  return static_cast<int64_t>(number);
}

}  // namespace

Result<drivers::Usage> read_usage(std::string_view stats) {
  const Result<JsonDocument> document = JsonDocument::parse(stats);
  if (!document) return failure("the engine's statistics are not JSON");
  const JsonNode root = document->root();
  const auto time = [&](std::string_view group, std::string_view name) -> std::optional<Duration> {
    const std::optional<int64_t> nanos = number_at(root, {"cpu_stats", group, name});
    return nanos ? std::optional(Duration(*nanos)) : std::nullopt;
  };
  const auto memory = [&](std::string_view legacy_name, std::string_view unified_name) {
    const std::optional<int64_t> bytes = number_at(root, {"memory_stats", "stats", legacy_name});
    return bytes ? bytes : number_at(root, {"memory_stats", "stats", unified_name});
  };
  const drivers::Usage usage{
      .user_time = time("cpu_usage", "usage_in_usermode"),
      .system_time = time("cpu_usage", "usage_in_kernelmode"),
      .throttled_periods = number_at(root, {"cpu_stats", "throttling_data", "throttled_periods"}),
      .throttled_time = time("throttling_data", "throttled_time"),
      .memory = number_at(root, {"memory_stats", "usage"}),
      .peak_memory = number_at(root, {"memory_stats", "max_usage"}),
      .rss = memory("total_rss", "anon"),
      .cache = memory("total_cache", "file"),
      .swap = memory("total_swap", "swap"),
      .mapped_files = memory("total_mapped_file", "file_mapped"),
  };
  if (!usage.memory && usage.user_time.value_or(0s) == 0s) {
    return make_error(ErrorKind::unavailable, "the engine has no statistics for the container");
  }
  return usage;
}

}  // namespace berth::docker
