#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "base/base64.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/yaml.hpp"

namespace berth::tmpl {
namespace {

constexpr Type yaml_map{"map[interface {}]interface {}", Kind::map, &types::any, &types::any};

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// Builds values from the parser's events, so that the limits apply as the document grows.
class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(Heap& heap) : heap_(heap) {}

  const Value& result() const { return result_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add({}, anchor); }

  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail("a YAML alias refers to the value that it is part of");
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const Value written = heap_.string(tag.ends_with(":binary") ? base64_decode(text).value_or("") : text);
    const bool is_text = tag == "!" || tag.ends_with(":str") || tag.ends_with(":binary");
    add(is_text ? written : resolve_yaml_scalar(written.as_string()), anchor);
  }

  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(anchor);
  }

  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(anchor);
  }

  void OnSequenceEnd() override { close(open_.back().items.finish()); }

  void OnMapEnd() override {
    const Value map = heap_.map(yaml_map);
    const std::span<const Value> items = open_.back().items.items();
    for (size_t at = 0; at + 1 < items.size(); at += 2) {
      const Value& key = items[at];
      if (key.kind() > Kind::string) fail("a YAML key is a list or a map");
      key.kind() == Kind::string&& key.as_string() == "<<" ? merge(map, items[at + 1])
                                                           : heap_.set(map, key, items[at + 1]);
    }
    close(map);
  }

 private:
  struct Open {
    YAML::anchor_t anchor;
    ListBuilder items;  // For a map: key, value, key, value, ...
  };

  // Of several maps, the first counts most.
  void merge(const Value& map, const Value& source) {
    const std::span<const Value> sources =
        source.kind() == Kind::list ? source.items() : std::span(&source, 1);
    for (auto other = sources.rbegin(); other != sources.rend(); ++other) {
      heap_.spend(1);
      if (other->kind() != Kind::map) fail("a YAML \"<<\" merges something that is not a map");
      for (const auto& [key, member] : other->members()) {
        heap_.set(map, key, member);
      }
    }
  }

  void open(YAML::anchor_t anchor) {
    heap_.visit(static_cast<int>(open_.size()));
    open_.push_back({anchor, ListBuilder(heap_)});
  }

  void close(const Value& value) {
    const YAML::anchor_t anchor = open_.back().anchor;
    open_.pop_back();
    add(value, anchor);
  }

  void add(const Value& value, YAML::anchor_t anchor) {
    heap_.spend(4);
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, value);
    open_.empty() ? void(result_ = value) : open_.back().items.add(value);
  }

  Heap& heap_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  Value result_;
};

}  // namespace

Value resolve_yaml_scalar(std::string_view text) {
  if (is_among(text, {"", "~", "null", "Null", "NULL"})) return {};
  if (is_among(text, {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"}))
    return Value::boolean(true);
  if (is_among(text, {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"}))
    return Value::boolean(false);
  if (is_among(text, {".nan", ".NaN", ".NAN"})) return Value::floating(NAN);
  const std::string_view size = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (is_among(size, {".inf", ".Inf", ".INF"}))
    return Value::floating(text.starts_with('-') ? -HUGE_VAL : HUGE_VAL);
  if (size.empty() || !(is_ascii_digit(size.front()) || size.front() == '.')) return Value::view(text);
  std::string digits(text);
  std::erase(digits, '_');
  if (const std::optional<int64_t> whole = read_integer(digits, 0)) return Value::integer(*whole);
  if (const std::optional<uint64_t> large = read_unsigned(digits, 0)) return Value::unsigned_integer(*large);
  const std::optional<double> number =
      digits.find_first_of("xX") == std::string::npos ? read_float(digits) : std::nullopt;
  return number ? Value::floating(*number) : Value::view(text);
}

std::optional<Value> decode_yaml(Heap& heap, std::string_view text) {
  // The scanner may hold a token for every byte before it reports the first.
  constexpr uint64_t steps_per_byte = 20;
  heap.spend(100 + text.size() * steps_per_byte);
  std::istringstream stream{std::string(text)};
  YamlBuilder builder(heap);
  try {
    YAML::Parser(stream).HandleNextDocument(builder);
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
  return builder.result();
}

}  // namespace berth::tmpl
