#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"

namespace boost::json {
class value;
}

// A light view of Boost.JSON's tree, so that its headers stay in one unit.
namespace berth {

inline constexpr size_t max_json_depth = 128;

// A value of the wrong type or range. Thrown by JsonNode; from_json() turns it into an Error.
class JsonMismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  // Called on the way out, with ".Name" or "[3]".
  void prepend(std::string_view step) { path_.insert(0, step); }

  // Job.TaskGroups[0].Count: expected a whole number, got the string "many"
  Error to_error() const;

 private:
  std::string path_;
};

// Valid for as long as its JsonDocument. The as_ and for_each_ functions throw JsonMismatch.
class JsonNode {
 public:
  enum class Kind { null, boolean, number, string, array, object };

  explicit JsonNode(const boost::json::value& value) : value_(&value) {}

  Kind kind() const;
  bool is_null() const { return kind() == Kind::null; }

  bool as_bool() const;
  int64_t as_integer(int64_t lowest = INT64_MIN, int64_t highest = INT64_MAX) const;
  uint64_t as_unsigned(uint64_t highest = UINT64_MAX) const;
  double as_number() const;
  std::string_view as_string() const;

  // The number of items or members, and 0 for any other kind.
  size_t size() const;
  // Nothing if this is not an object or lacks exactly this key.
  std::optional<JsonNode> find(std::string_view key) const;
  void for_each_item(const std::function<void(JsonNode)>& visit) const;
  void for_each_member(const std::function<void(std::string_view key, JsonNode)>& visit) const;

  RawJson to_raw() const;

  [[noreturn]] void mismatch(std::string_view expected) const;

 private:
  const boost::json::value* value_;
};

class JsonDocument {
 public:
  // On a syntax error, `error_offset` (if given) receives the byte at which parsing stopped.
  static Result<JsonDocument> parse(std::string_view text, size_t* error_offset = nullptr);

  JsonNode root() const { return JsonNode(*root_); }

 private:
  explicit JsonDocument(std::shared_ptr<const boost::json::value> root) : root_(std::move(root)) {}

  std::shared_ptr<const boost::json::value> root_;
};

}  // namespace berth
