#include "base/json_reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

namespace json = boost::json;

std::string_view view(json::string_view text) {
  return {text.data(), text.size()};
}

void write_sorted(JsonWriter& out, const json::value& value) {
  if (const json::object* object = value.if_object()) {
    std::vector<const json::key_value_pair*> members;
    for (const json::key_value_pair& member : *object) {
      members.push_back(&member);
    }
    std::ranges::sort(members, {}, [](const json::key_value_pair* member) { return view(member->key()); });
    out.begin_object();
    for (const json::key_value_pair* member : members) {
      out.key(view(member->key()));
      write_sorted(out, member->value());
    }
    out.end_object();
  } else if (const json::array* array = value.if_array()) {
    out.begin_array();
    for (const json::value& item : *array) {
      write_sorted(out, item);
    }
    out.end_array();
  } else if (value.is_string()) {
    out.string(view(value.get_string()));
  } else if (value.is_int64()) {
    out.integer(value.get_int64());
  } else if (value.is_uint64()) {
    out.unsigned_integer(value.get_uint64());
  } else if (value.is_double()) {
    out.number(value.get_double());
  } else if (value.is_bool()) {
    out.boolean(value.get_bool());
  } else {
    out.null();
  }
}

std::string describe(JsonNode node) {
  switch (node.kind()) {
    case JsonNode::Kind::null:
      return "null";
    case JsonNode::Kind::string:
      return "the string " + quote(node.as_string());
    case JsonNode::Kind::array:
      return "a list";
    case JsonNode::Kind::object:
      return "an object";
    default:
      return node.to_raw().text;
  }
}

}  // namespace

Error JsonMismatch::to_error() const {
  Error error{ErrorKind::invalid, what()};
  if (path_.empty()) return error;
  return error.within(std::string_view(path_).substr(path_.starts_with('.') ? 1 : 0));
}

JsonNode::Kind JsonNode::kind() const {
  if (value_->is_null()) return Kind::null;
  if (value_->is_bool()) return Kind::boolean;
  if (value_->is_number()) return Kind::number;
  if (value_->is_string()) return Kind::string;
  return value_->is_array() ? Kind::array : Kind::object;
}

void JsonNode::mismatch(std::string_view expected) const {
  throw JsonMismatch(fmt::format("expected {}, got {}", expected, describe(*this)));
}

bool JsonNode::as_bool() const {
  if (!value_->is_bool()) mismatch("true or false");
  return value_->get_bool();
}

int64_t JsonNode::as_integer(int64_t lowest, int64_t highest) const {
  if (!value_->is_number()) mismatch("a whole number");
  json::error_code error;
  const auto number = value_->to_number<int64_t>(error);
  if (error || number < lowest || number > highest) {
    mismatch(fmt::format("a whole number from {} to {}", lowest, highest));
  }
  return number;
}

uint64_t JsonNode::as_unsigned(uint64_t highest) const {
  json::error_code error;
  const auto number = value_->to_number<uint64_t>(error);
  if (error || number > highest) mismatch(fmt::format("a whole number from 0 to {}", highest));
  return number;
}

double JsonNode::as_number() const {
  if (!value_->is_number()) mismatch("a number");
  return value_->to_number<double>();
}

std::string_view JsonNode::as_string() const {
  if (!value_->is_string()) mismatch("a string");
  return view(value_->get_string());
}

size_t JsonNode::size() const {
  if (value_->is_array()) return value_->get_array().size();
  return value_->is_object() ? value_->get_object().size() : 0;
}

std::optional<JsonNode> JsonNode::find(std::string_view key) const {
  if (!value_->is_object()) return std::nullopt;
  const json::value* found = value_->get_object().if_contains({key.data(), key.size()});
  if (found == nullptr) return std::nullopt;
  return JsonNode(*found);
}

void JsonNode::for_each_item(const std::function<void(JsonNode)>& visit) const {
  if (!value_->is_array()) mismatch("a list");
  size_t index = 0;
  for (const json::value& item : value_->get_array()) {
    try {
      visit(JsonNode(item));
    } catch (JsonMismatch& error) {
      error.prepend(fmt::format("[{}]", index));
      throw;
    }
    ++index;
  }
}

void JsonNode::for_each_member(const std::function<void(std::string_view, JsonNode)>& visit) const {
  if (!value_->is_object()) mismatch("an object");
  for (const json::key_value_pair& member : value_->get_object()) {
    try {
      visit(view(member.key()), JsonNode(member.value()));
    } catch (JsonMismatch& error) {
      error.prepend(fmt::format(".{}", view(member.key())));
      throw;
    }
  }
}

RawJson JsonNode::to_raw() const {
  if (value_->is_null()) return {};
  JsonWriter out;
  write_sorted(out, *value_);
  return {out.take()};
}

Result<JsonDocument> JsonDocument::parse(std::string_view text, size_t* error_offset) {
  json::parse_options options;
  options.max_depth = max_json_depth;
  std::array<unsigned char, 4096> scratch;  // Enough for most records, which then need no other.
  json::parser parser({}, options, scratch.data(), scratch.size());
  parser.reset(json::make_shared_resource<json::monotonic_resource>(text.size() * 3));
  json::error_code error;
  const size_t stopped_at = parser.write(text.data(), text.size(), error);
  if (!error) return JsonDocument(std::make_shared<const json::value>(parser.release()));

  if (error_offset != nullptr) *error_offset = stopped_at;
  if (error == json::error::too_deep) return invalid("JSON is nested deeper than {} levels", max_json_depth);
  return invalid("malformed JSON at byte {}: {}", stopped_at, error.message());
}

}  // namespace berth
