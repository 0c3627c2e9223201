#include "api/filter.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>
#include <span>
#include <utility>

#include <re2/re2.h>

#include "api/filter_expression.hpp"
#include "base/json_writer.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::api {
namespace {

using Expression = Filter::Expression;
using Kind = Expression::Kind;
using Type = JsonNode::Kind;

// Nothing for null, and for a key or an index that is not there.
using Found = std::optional<JsonNode>;

struct Refusal {
  Error error;
};

[[noreturn]] void reject(const Expression& where, std::string_view problem) {
  throw Refusal{filter_error(where.position, problem)};
}

std::string_view type_name(JsonNode node) {
  switch (node.kind()) {
    case Type::boolean:
      return "true or false";
    case Type::number:
      return "a number";
    case Type::string:
      return "a string";
    case Type::array:
      return "a list";
    default:
      return "an object";
  }
}

[[noreturn]] void refuse_type(const Expression& where, JsonNode node, std::string_view need) {
  reject(where, fmt::format("{} is {}, {}", quote(join(where.selector, ".")), type_name(node), need));
}

std::vector<std::string_view> keys_of(JsonNode object) {
  std::vector<std::string_view> keys;
  object.for_each_member([&](std::string_view key, JsonNode) { keys.push_back(key); });
  return keys;
}

// A key that a map lacks just fails to match, while a field that a record lacks is a mistake. JSON
// does not tell the two apart, so an object counts as a record only if nothing suggests otherwise.
bool is_record(JsonNode object, std::string_view holder) {
  constexpr std::array<std::string_view, 16> maps{
      "Attributes",     "Config",     "Drivers",           "Env",
      "FailedTGAllocs", "Header",     "HostNetworks",      "HostVolumes",
      "Meta",           "TaskGroups", "TaskStates",        "Tasks",
      "Summary",        "Volumes",    "QueuedAllocations", "TaskResources"};
  const auto is_field_name = [](std::string_view key) {
    return !key.empty() && std::isupper(static_cast<unsigned char>(key.front())) != 0 &&
           std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0; });
  };
  return object.size() > 1 && std::ranges::find(maps, holder) == maps.end() &&
         std::ranges::all_of(keys_of(object), is_field_name);
}

Found present(Found node) {
  return node && node->is_null() ? std::nullopt : node;
}

bool equals_number(const Expression& test, JsonNode node) {
  // As text first, since an index or a time in nanoseconds is more than a double can hold.
  const std::string actual = node.to_raw().text;
  if (actual == test.value) return true;

  std::optional<int64_t> whole = parse_integer(test.value);
  if (int64_t hex = 0; test.value.size() > 2 && test.value.starts_with("0x")) {
    const char* const end = test.value.data() + test.value.size();
    if (std::from_chars(test.value.data() + 2, end, hex, 16).ptr == end) whole = hex;
  }
  if (whole && parse_integer(actual)) return whole == parse_integer(actual);
  const std::optional<double> wanted = whole ? static_cast<double>(*whole) : parse_number(test.value);
  if (!wanted) refuse_type(test, node, fmt::format("and {} is not", quote(test.value)));
  return *wanted == node.as_number();
}

bool equals(const Expression& test, JsonNode node) {
  switch (node.kind()) {
    case Type::null:
      return false;
    case Type::string:
      return node.as_string() == test.value;
    case Type::number:
      return equals_number(test, node);
    case Type::boolean: {
      const std::optional<bool> wanted = parse_bool(test.value);
      if (!wanted) refuse_type(test, node, fmt::format("and {} is neither", quote(test.value)));
      return *wanted == node.as_bool();
    }
    default:
      refuse_type(test, node, "which == cannot compare; use contains, any or all");
  }
}

// Throws Refusal.
class Matcher {
 public:
  explicit Matcher(JsonNode object) : object_(object) {}

  bool holds(const Expression& expression) {
    spend(expression);
    return holds_before_negation(expression) != expression.negated;
  }

 private:
  struct Binding {
    std::string_view name;
    JsonNode value;
  };

  bool holds_before_negation(const Expression& expression) {
    const auto operand_holds = [this](const Expression& operand) { return holds(operand); };
    if (expression.kind == Kind::either) return std::ranges::any_of(expression.operands, operand_holds);
    if (expression.kind == Kind::both) return std::ranges::all_of(expression.operands, operand_holds);

    const Found node = select(expression);
    if (!node)
      return expression.kind == Kind::is_empty || expression.kind == Kind::is_nil ||
             expression.kind == Kind::all;
    switch (expression.kind) {
      case Kind::equals:
        return equals(expression, *node);
      case Kind::contains:
        return contains(expression, *node);
      case Kind::matches:
        if (node->kind() != Type::string) refuse_type(expression, *node, "but matches needs a string");
        return RE2::PartialMatch(node->as_string(), *expression.pattern);
      case Kind::is_empty:
        return node->kind() == Type::string ? node->as_string().empty()
                                            : collection(expression, *node).size() == 0;
      case Kind::is_nil:
        return false;
      default:
        return quantify(expression, collection(expression, *node));
    }
  }

  static JsonNode collection(const Expression& where, JsonNode node) {
    if (node.kind() != Type::array && node.kind() != Type::object)
      refuse_type(where, node, "not a list or a map");
    return node;
  }

  bool contains(const Expression& test, JsonNode node) {
    if (node.kind() == Type::string) return node.as_string().find(test.value) != std::string_view::npos;
    if (collection(test, node).kind() == Type::object) return node.find(test.value).has_value();
    return std::ranges::any_of(items_of(test, node), [&](JsonNode item) {
      if (item.kind() == Type::array || item.kind() == Type::object) {
        refuse_type(test, node, "whose items are not plain values; use any or all");
      }
      return equals(test, item);
    });
  }

  // With one name, it stands for a list's item or a map's key. With two, for the index or key and the item.
  bool quantify(const Expression& loop, JsonNode node) {
    const bool is_map = node.kind() == Type::object;
    const std::vector<std::string_view> keys = is_map ? keys_of(node) : std::vector<std::string_view>();
    const std::vector<JsonNode> items = items_of(loop, node);
    const bool decisive = loop.kind == Kind::any;

    for (size_t index = 0; index < items.size(); ++index) {
      JsonWriter label;
      is_map ? label.string(keys[index]) : label.unsigned_integer(index);
      const Result<JsonDocument> key = JsonDocument::parse(label.take());

      const size_t outer = bindings_.size();
      const bool names_both = loop.bindings.size() == 2;
      bindings_.push_back({loop.bindings.front(), is_map || names_both ? key->root() : items[index]});
      if (names_both) bindings_.push_back({loop.bindings.back(), items[index]});
      const bool outcome = holds(loop.operands.front());
      bindings_.erase(bindings_.begin() + static_cast<ptrdiff_t>(outer), bindings_.end());
      if (outcome == decisive) return decisive;
    }
    return !decisive;
  }

  std::vector<JsonNode> items_of(const Expression& where, JsonNode node) {
    spend(where, node.size());
    std::vector<JsonNode> items;
    if (node.kind() == Type::array) {
      node.for_each_item([&](JsonNode item) { items.push_back(item); });
    } else {
      node.for_each_member([&](std::string_view, JsonNode item) { items.push_back(item); });
    }
    return items;
  }

  Found select(const Expression& expression) {
    const auto& path = expression.selector;
    const auto bound = std::ranges::find(bindings_.rbegin(), bindings_.rend(), path.front(), &Binding::name);
    Found node = present(bound != bindings_.rend() ? bound->value : member(expression, object_, 0));
    for (size_t step = 1; node && step < path.size(); ++step) {
      node = present(node->kind() == Type::object ? member(expression, *node, step)
                                                  : item(expression, *node, step));
    }
    return node;
  }

  static Found member(const Expression& where, JsonNode object, size_t step) {
    const std::string& name = where.selector[step];
    if (const Found found = object.find(name)) return found;

    const std::string dotted = join(std::span(where.selector).subspan(step), ".");
    if (object.find(dotted))
      reject(where, fmt::format("a key with dots goes in brackets: [{}]", quote(dotted)));
    if (step != 0 && !is_record(object, where.selector[step - 1])) return std::nullopt;
    const std::string hint = did_you_mean(name, keys_of(object));
    reject(where, fmt::format("there is no field {}{}{}", quote(name), hint.empty() ? "" : "; ", hint));
  }

  Found item(const Expression& where, JsonNode list, size_t step) {
    const int64_t index = parse_integer(where.selector[step]).value_or(-1);
    if (list.kind() != Type::array || index < 0) {
      reject(where, fmt::format("{} is {}, so it has no field {}{}",
                                quote(join(std::span(where.selector).first(step), ".")), type_name(list),
                                quote(where.selector[step]),
                                list.kind() == Type::array ? "; use an index, any or all" : ""));
    }
    if (std::cmp_greater_equal(index, list.size())) return std::nullopt;
    return items_of(where, list)[static_cast<size_t>(index)];
  }

  void spend(const Expression& where, size_t steps = 1) {
    steps_ += steps;
    if (steps_ <= max_filter_steps) return;
    throw Refusal{filter_error(
        std::max<size_t>(where.position, 1),
        fmt::format("it takes more than the limit of {} steps for one object", max_filter_steps))};
  }

  JsonNode object_;
  std::vector<Binding> bindings_;
  size_t steps_ = 0;
};

}  // namespace

Result<Filter> Filter::parse(std::string_view expression) {
  Result<Expression> root = parse_filter(expression);
  if (!root) return root.error();
  return Filter(share(std::move(*root)));
}

Result<bool> Filter::matches(JsonNode object) const {
  try {
    return Matcher(object).holds(*root_);
  } catch (const Refusal& refusal) {
    return refusal.error;
  } catch (const JsonMismatch& mismatch) {
    return mismatch.to_error();
  }
}

}  // namespace berth::api
