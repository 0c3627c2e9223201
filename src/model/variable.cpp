#include "model/variable.hpp"

#include <algorithm>
#include <cctype>

namespace berth {
namespace {

constexpr Duration shortest_lock_ttl = 10s;
constexpr Duration longest_lock_ttl = 24h;
constexpr size_t max_lock_id_bytes = 128;

bool is_reserved_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts[0] != "nomad") return false;
  if (parts.size() == 1) return true;
  if (parts[1] == "job-templates") return parts.size() != 3;
  return parts[1] != "jobs" && parts[1] != "sentinel";
}

Status check_lock(const VariableLock& lock) {
  if (lock.id.size() > max_lock_id_bytes)
    return invalid("a lock's ID is limited to {} bytes", max_lock_id_bytes);
  const Duration ttl = lock.ttl.length;
  if (ttl != 0s && (ttl < shortest_lock_ttl || ttl > longest_lock_ttl)) {
    return invalid("a lock's TTL must be from 10s to 24h, not {}", format_duration(ttl));
  }
  if (lock.lock_delay.length < 0s) return invalid("a lock's delay cannot be negative");
  return {};
}

}  // namespace

void write_custom_json(JsonWriter& out, const LockPeriod& period) {
  out.string(format_duration(period.length));
}

void read_custom_json(JsonNode node, LockPeriod& period) {
  if (node.kind() != JsonNode::Kind::string) return read_json(node, period.length);
  if (node.as_string().empty()) return;
  const Result<Duration> length = parse_duration(node.as_string());
  if (!length) node.mismatch("a duration such as \"15s\"");
  period.length = *length;
}

Result<Variable> parse_variable(std::string_view json) {
  size_t offset = 0;
  const Result<JsonDocument> document = JsonDocument::parse(json, &offset);
  if (!document) return invalid("the variable is not valid JSON, at byte {}", offset);
  Result<Variable> variable = from_json<Variable>(document->root());
  if (variable) return variable;
  const std::string& message = variable.error().message;
  return invalid("{}", message.substr(0, message.find(", got ")));
}

Status check_variable_path(std::string_view path) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '~' || c == '/';
  };
  if (path.empty() || path.size() > max_variable_path_bytes || !std::ranges::all_of(path, allowed)) {
    return invalid("invalid path {}; use 1 to {} letters, digits, '-', '_', '~' and '/'", quote(path),
                   max_variable_path_bytes);
  }
  if (is_reserved_path(path)) {
    return invalid("the path {} is reserved; below nomad/, use nomad/jobs/... or nomad/job-templates/NAME",
                   quote(path));
  }
  return {};
}

Status check_variable(const Variable& variable) {
  if (Status named = check_variable_path(variable.path); !named) return named;
  size_t size = 0;
  for (const auto& [key, value] : variable.items) {
    size += key.size() + value.size();
  }
  if (size > max_variable_bytes) {
    return invalid("a variable's keys and values are limited to 64KiB in all, and these have {} bytes", size);
  }
  return variable.lock ? check_lock(*variable.lock) : Status();
}

}  // namespace berth
