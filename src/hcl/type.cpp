#include "hcl/type.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/assert.hpp"
#include "hcl/limits.hpp"

namespace berth::hcl {

struct Type::Parts {
  std::vector<Type> items;  // A collection's element type is its only item.
  Attributes attributes;
  int depth = 1;
  size_t weight = 1;
  bool contains_any = false;
};

namespace {

constexpr size_t longest_description = 200;

void append_description(std::string& text, const Type& type);

void append_part(std::string& text, std::string_view name, const Type& part) {
  if (text.size() > longest_description) return;
  if (text.back() != '[' && text.back() != '{') text += ", ";
  if (!name.empty()) text.append(name.substr(0, max_name_bytes)).append(" = ");
  append_description(text, part);
}

std::string_view keyword(Kind kind) {
  switch (kind) {
    case Kind::any:
      return "any";
    case Kind::boolean:
      return "bool";
    case Kind::number:
      return "number";
    case Kind::string:
      return "string";
    case Kind::list:
      return "list";
    case Kind::set:
      return "set";
    case Kind::tuple:
      return "tuple";
    case Kind::map:
      return "map";
    case Kind::object:
      return "object";
  }
  return "";
}

void append_description(std::string& text, const Type& type) {
  text += keyword(type.kind());
  if (type.kind() == Kind::tuple) {
    text += "([";
    for (const Type& item : type.items()) {
      append_part(text, "", item);
    }
    text += text.size() > longest_description ? " ...])" : "])";
  } else if (type.kind() == Kind::object) {
    text += "({";
    for (const auto& [name, attribute] : type.attributes()) {
      append_part(text, name, attribute);
    }
    text += text.size() > longest_description ? " ...})" : "})";
  } else if (type.is_sequence() || type.is_mapping()) {
    text += '(';
    append_description(text, type.element());
    text += ')';
  }
}

// The one type that every element of every one of these containers can take.
std::optional<Type> unify_elements(std::span<const Type> containers) {
  std::vector<Type> elements;
  for (const Type& container : containers) {
    if (container.kind() == Kind::tuple) {
      elements.insert(elements.end(), container.items().begin(), container.items().end());
    } else if (container.kind() == Kind::object) {
      for (const auto& [name, attribute] : container.attributes()) {
        elements.push_back(attribute);
      }
    } else {
      elements.push_back(container.element());
    }
  }
  return unify(elements);
}

bool has_kind(std::span<const Type> types, Kind kind) {
  return std::ranges::find(types, kind, &Type::kind) != types.end();
}

std::optional<Type> unify_sequences(std::span<const Type> types) {
  const bool same_shape = std::ranges::all_of(types, [&](const Type& type) {
    return type.kind() == Kind::tuple && type.items().size() == types.front().items().size();
  });
  if (!same_shape) {
    const std::optional<Type> element = unify_elements(types);
    if (!element) return std::nullopt;
    return has_kind(types, Kind::set) && !has_kind(types, Kind::list) ? Type::set(*element)
                                                                      : Type::list(*element);
  }
  std::vector<Type> items;
  for (size_t index = 0; index < types.front().items().size(); ++index) {
    std::vector<Type> column;
    for (const Type& type : types) {
      column.push_back(type.items()[index]);
    }
    const std::optional<Type> item = unify(column);
    if (!item) return std::nullopt;
    items.push_back(*item);
  }
  return Type::tuple(std::move(items));
}

std::optional<Type> unify_mappings(std::span<const Type> types) {
  const auto name_of = &Type::Attributes::value_type::first;
  const bool same_shape = std::ranges::all_of(types, [&](const Type& type) {
    return type.kind() == Kind::object &&
           std::ranges::equal(type.attributes(), types.front().attributes(), {}, name_of, name_of);
  });
  if (!same_shape) {
    const std::optional<Type> element = unify_elements(types);
    return element ? std::optional(Type::map(*element)) : std::nullopt;
  }
  Type::Attributes attributes = types.front().attributes();
  for (auto& [name, attribute] : attributes) {
    std::vector<Type> column;
    for (const Type& type : types) {
      column.push_back(type.attributes().at(name));
    }
    const std::optional<Type> common = unify(column);
    if (!common) return std::nullopt;
    attribute = *common;
  }
  return Type::object(std::move(attributes));
}

}  // namespace

Type::Type(Kind kind, Parts parts) : kind_(kind) {
  // Shared parts can double the weight at each level, so it is held far above every limit.
  constexpr size_t heaviest = size_t{1} << 40;
  const auto include = [&](const Type& part, size_t name_bytes) {
    parts.depth = std::max(parts.depth, part.depth() + 1);
    parts.weight = std::min(heaviest, parts.weight + part.weight() + name_bytes / bytes_per_work);
    parts.contains_any = parts.contains_any || part.contains_any();
  };
  for (const Type& item : parts.items) {
    include(item, 0);
  }
  for (const auto& [name, attribute] : parts.attributes) {
    include(attribute, name.size());
  }
  parts_ = std::make_shared<const Parts>(std::move(parts));
}

Type Type::list(Type element) {
  return {Kind::list, Parts{.items = {std::move(element)}}};
}

Type Type::set(Type element) {
  return {Kind::set, Parts{.items = {std::move(element)}}};
}

Type Type::map(Type element) {
  return {Kind::map, Parts{.items = {std::move(element)}}};
}

Type Type::tuple(std::vector<Type> items) {
  return {Kind::tuple, Parts{.items = std::move(items)}};
}

Type Type::object(Attributes attributes) {
  return {Kind::object, Parts{.attributes = std::move(attributes)}};
}

const Type& Type::element() const {
  BERTH_ASSERT(kind_ == Kind::list || kind_ == Kind::set || kind_ == Kind::map);
  return parts_->items.front();
}

const std::vector<Type>& Type::items() const {
  BERTH_ASSERT(kind_ == Kind::tuple);
  return parts_->items;
}

const Type::Attributes& Type::attributes() const {
  BERTH_ASSERT(kind_ == Kind::object);
  return parts_->attributes;
}

bool Type::contains_any() const {
  return parts_ ? parts_->contains_any : kind_ == Kind::any;
}

int Type::depth() const {
  return parts_ ? parts_->depth : 0;
}

size_t Type::weight() const {
  return parts_ ? parts_->weight : 1;
}

std::string Type::to_string() const {
  std::string text;
  append_description(text, *this);
  return text;
}

bool Type::operator==(const Type& other) const {
  if (kind_ != other.kind_) return false;
  if (parts_ == other.parts_) return true;
  return weight() == other.weight() && parts_->items == other.parts_->items &&
         parts_->attributes == other.parts_->attributes;
}

std::optional<Type> unify(std::span<const Type> types) {
  std::vector<Type> known;
  for (const Type& type : types) {
    if (type.kind() != Kind::any && (known.empty() || known.back() != type)) known.push_back(type);
  }
  if (known.empty()) return Type::any();
  if (known.size() == 1) return known.front();
  if (std::ranges::all_of(known, &Type::is_sequence)) return unify_sequences(known);
  if (std::ranges::all_of(known, &Type::is_mapping)) return unify_mappings(known);
  if (std::ranges::all_of(known, &Type::is_primitive) && has_kind(known, Kind::string)) return Type::string();
  return std::nullopt;
}

}  // namespace berth::hcl
