#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "base/text.hpp"
#include "hcl/function.hpp"
#include "hcl/functions/calendar.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

std::optional<Number> resolve_number(std::string_view text) {
  if (is_one_of(text, {".nan", ".NaN", ".NAN"})) throw CallError{"NaN is not a number that HCL has", 0};
  if (text.starts_with("0x")) return Number::parse_whole(text.substr(2), 16);
  if (text.starts_with("0o")) return Number::parse_whole(text.substr(2), 8);
  const std::string_view magnitude = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (is_one_of(magnitude, {".inf", ".Inf", ".INF"}))
    return Number::parse(text.starts_with('-') ? "-Inf" : "Inf");
  if (magnitude.empty() || (!is_digit(magnitude.front()) && magnitude.front() != '.')) return std::nullopt;
  return Number::parse(text);
}

// YAML's looser timestamps, as RFC 3339.
std::optional<std::string> resolve_timestamp(const std::string& text) {
  constexpr size_t longest = 64;
  if (text.size() < 8 || text.size() > longest || text[4] != '-') return std::nullopt;
  static const RE2 pattern(
      R"((\d{4})-(\d\d?)-(\d\d?)(?:([Tt ])(\d\d?):(\d\d?):(\d\d?)(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?)");
  std::array<std::string, 8> parts;
  auto& [year, month, day, separator, hour, minute, second, zone] = parts;
  if (!RE2::FullMatch(text, pattern, &year, &month, &day, &separator, &hour, &minute, &second, &zone))
    return std::nullopt;
  if (zone.empty() == (separator == "T" || separator == "t")) return std::nullopt;
  const std::optional<ZonedTime> time =
      parse_zoned_time(fmt::format("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}{}", year, month, day, hour, minute,
                                   second, zone.empty() ? "Z" : zone));
  return time ? std::optional(format_zoned_time(*time)) : std::nullopt;
}

Value resolve_plain(const std::string& text) {
  if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return {};
  if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"}))
    return Value::boolean(true);
  if (is_one_of(text, {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"}))
    return Value::boolean(false);
  if (const std::optional<Number> number = resolve_number(text)) return Value::number(*number);
  return Value::string(resolve_timestamp(text).value_or(text));
}

// The name of a standard tag, or the tag itself: "?" for a plain scalar and "!" for a quoted one.
std::string_view tag_name(std::string_view tag) {
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  const std::string_view name = tag.substr(tag.starts_with(standard) ? standard.size() : 0);
  if (!is_one_of(name, {"", "?", "!", "str", "binary", "int", "float", "bool", "null", "timestamp", "seq",
                        "map", "merge"})) {
    throw CallError{fmt::format("the tag {} is not supported", quote(tag)), 0};
  }
  return name;
}

// Builds values from the parser's events, so that an alias shares its anchor's value and the limits
// apply as the document grows.
class ValueBuilder final : public YAML::EventHandler {
 public:
  explicit ValueBuilder(Call& call) : call_(call) {}

  const Value& result() const { return result_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {
    if (std::exchange(started_, true)) throw CallError{"the text holds more than one document", 0};
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add({}, anchor); }

  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw CallError{"an alias refers to the value that it is part of", 0};
    call_.spend(found->second.element_count() + found->second.byte_count() / bytes_per_work);
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    add(is_one_of(tag_name(tag), {"!", "str", "binary"}) ? Value::string(text) : resolve_plain(text), anchor);
  }

  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(tag, anchor);
  }

  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(tag, anchor);
  }

  void OnSequenceEnd() override {
    Open closed = close();
    add(Value::tuple(std::move(closed.items)), closed.anchor);
  }

  void OnMapEnd() override {
    const Open closed = close();
    Value::Members members;
    for (size_t index = 0; index + 1 < closed.items.size(); index += 2) {
      const Result<std::string> key = to_text(closed.items[index]);
      if (!key) throw CallError{"a key cannot be " + closed.items[index].describe(), 0};
      const Value& value = closed.items[index + 1];
      *key == "<<" ? merge(members, value) : void(members.insert_or_assign(*key, value));
    }
    add(Value::object(std::move(members)), closed.anchor);
  }

 private:
  struct Open {
    YAML::anchor_t anchor = YAML::NullAnchor;
    Value::Items items;  // For a mapping: key, value, key, value, ...
  };

  static void merge(Value::Members& members, const Value& source) {
    for (const Value& mapping : source.is_sequence() ? source.items() : Value::Items{source}) {
      if (!mapping.is_mapping()) throw CallError{"\"<<\" cannot merge " + mapping.describe(), 0};
      for (const auto& [name, member] : mapping.members()) {
        members.insert_or_assign(name, member);
      }
    }
  }

  void open(const std::string& tag, YAML::anchor_t anchor) {
    tag_name(tag);
    call_.spend(1);
    if (open_.size() >= max_nesting) {
      throw CallError{fmt::format("the YAML is nested deeper than the limit of {} levels", max_nesting), 0};
    }
    open_.push_back({anchor});
  }

  Open close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    return closed;
  }

  void add(Value value, YAML::anchor_t anchor) {
    call_.spend(1);
    call_.admit(value);
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, value);
    (open_.empty() ? result_ : open_.back().items.emplace_back()) = std::move(value);
  }

  Call& call_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  Value result_;
  bool started_ = false;
};

}  // namespace

Value yaml_decode(Call& call) {
  const std::string text = call.text(0);
  constexpr uint64_t work_per_byte = 4;
  call.spend(text.size() * work_per_byte);
  std::istringstream stream(text);
  ValueBuilder builder(call);
  try {
    YAML::Parser parser(stream);
    if (!parser.HandleNextDocument(builder)) throw CallError{"the text holds no document", 0};
    parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    throw CallError{fmt::format("malformed YAML at line {}, column {}: {}", error.mark.line + 1,
                                error.mark.column + 1, error.msg),
                    0};
  }
  return builder.result();
}

}  // namespace berth::hcl
