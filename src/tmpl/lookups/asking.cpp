#include "tmpl/lookups/asking.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "tmpl/json.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/times.hpp"

namespace berth::tmpl {
namespace {

[[noreturn]] void fail_for_answer(const Lookup& lookup) {
  fail(fmt::format("the answer to {} is not JSON", lookup.label));
}

bool can_give_secret(const Query& query) {
  if (query.source == Source::cluster) return query.path.starts_with("/v1/var/");
  return query.source != Source::consul || query.path.starts_with("/v1/kv/");
}

std::string label_of(const Call& call, size_t subject) {
  if (subject >= call.size()) return std::string(call.name());
  const bool shows_value = !call.session().may_hold_secret && call[subject].is(types::string);
  return fmt::format("{} {}", call.name(), shows_value ? quote(call.text(subject)) : call.written(subject));
}

Value decode_number(const Type& type, JsonNode node) {
  try {
    if (type.kind == Kind::integer) return Value::integer(node.as_integer(), type);
    return Value::unsigned_integer(node.as_unsigned(), type);
  } catch (const JsonMismatch&) {
    return Value::zero(type);
  }
}

Value decode_list(Heap& heap, const Type& type, JsonNode node) {
  ListBuilder items(heap);
  node.for_each_item([&](JsonNode item) { items.add(decode(heap, *type.element, item)); });
  if (&type == &service_tags) sort_strings(heap, items.items());
  return items.finish(type);
}

Value decode_map(Heap& heap, const Type& type, JsonNode node) {
  const Value map = heap.map(type);
  node.for_each_member([&](std::string_view key, JsonNode member) {
    heap.set(map, heap.string(std::string(key)), decode(heap, *type.element, member));
  });
  return map;
}

}  // namespace

Question::Question(Call& call, Query query, size_t subject) : session_(call.session()) {
  // A server would resolve these, and so answer for another of its endpoints.
  const std::string steps = query.path + "/";
  const bool has_dots = steps.starts_with("../") || steps.find("/../") != std::string::npos;
  if (query.source != Source::file && has_dots) call.refuse(subject, "has \"..\" in its path");
  std::erase_if(query.parameters, [](const auto& parameter) { return parameter.second.empty(); });
  std::ranges::sort(query.parameters);
  call.heap().spend(40);
  const auto known = session_.lookup_indexes.find(query);
  index_ = known == session_.lookup_indexes.end() ? session_.lookups.size() : known->second;
  if (index_ == max_lookups)
    fail(fmt::format("the template makes more than the limit of {} lookups", max_lookups));
  if (index_ == session_.lookups.size()) {
    call.heap().allocate(query.path.size() + query.body.size(), 2);
    session_.lookups.push_back({query, label_of(call, subject)});
    session_.lookup_indexes.emplace(query, index_);
  }
  if (const auto found = session_.inputs.answers.find(query); found != session_.inputs.answers.end()) {
    answer_ = found->second.get();
  }
  if (!is_answered()) wait();
  if (is_found() && can_give_secret(query)) session_.may_hold_secret = true;
}

void Question::wait() {
  session_.lookups[index_].missing = true;
}

JsonNode Question::json() {
  if (!document_) {
    session_.heap.spend_on_text(body().size());
    Result<JsonDocument> parsed = JsonDocument::parse(body());
    if (!parsed) fail_for_answer(session_.lookups[index_]);
    document_ = *std::move(parsed);
  }
  return document_->root();
}

std::vector<JsonNode> Question::rows() {
  return is_found() ? rows_at(json(), "") : std::vector<JsonNode>();
}

Groups read_subject(const Call& call, size_t subject, std::string_view text, const RE2& grammar,
                    std::string_view example) {
  constexpr size_t longest = 4096;
  call.heap().spend(40 + text.size());
  std::vector<re2::StringPiece> found(static_cast<size_t>(grammar.NumberOfCapturingGroups()) + 1);
  if (text.size() > longest || !grammar.Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_BOTH,
                                              found.data(), static_cast<int>(found.size()))) {
    call.refuse(subject, "is malformed", fmt::format("the form is {}", example));
  }
  Groups groups;
  for (const auto& [name, number] : grammar.NamedCapturingGroups()) {
    groups[name] = found[static_cast<size_t>(number)].as_string();
  }
  return groups;
}

std::optional<JsonNode> find_path(JsonNode node, std::string_view path) {
  if (node.is_null()) return std::nullopt;
  if (path.empty()) return node;
  const auto [step, rest] = cut(path, ".");
  const std::optional<JsonNode> inner = node.find(step);
  return inner ? find_path(*inner, rest) : std::nullopt;
}

std::string_view text_at(JsonNode node, std::string_view path) {
  const std::optional<JsonNode> found = find_path(node, path);
  return found && found->kind() == JsonNode::Kind::string ? found->as_string() : "";
}

std::vector<JsonNode> rows_at(JsonNode node, std::string_view path) {
  std::vector<JsonNode> rows;
  const std::optional<JsonNode> found = find_path(node, path);
  if (found && found->kind() == JsonNode::Kind::array)
    found->for_each_item([&](JsonNode row) { rows.push_back(row); });
  return rows;
}

Value decode(Heap& heap, const Type& type, std::optional<JsonNode> node) {
  heap.spend(1);
  const JsonNode::Kind given = node ? node->kind() : JsonNode::Kind::null;
  if (given == JsonNode::Kind::string && &type == &time_type) {
    const Result<Timestamp> time = parse_timestamp(node->as_string());
    if (time) return time_value(heap, moment_of(*time));
  }
  if (given == JsonNode::Kind::string && type.kind == Kind::string)
    return heap.string(std::string(node->as_string()), type);
  if (given == JsonNode::Kind::boolean && type.kind == Kind::boolean) return Value::boolean(node->as_bool());
  if (given == JsonNode::Kind::number && Value::zero(type).is_whole()) return decode_number(type, *node);
  if (given == JsonNode::Kind::array && type.kind == Kind::list) return decode_list(heap, type, *node);
  if (given == JsonNode::Kind::object && type.kind == Kind::map) return decode_map(heap, type, *node);
  if (given == JsonNode::Kind::object && type.kind == Kind::record)
    return RecordBuilder(heap, type, *node).finish();
  return &type == &service_tags ? Value::of(std::span<const Value>(), type) : Value::zero(type);
}

RecordBuilder::RecordBuilder(Heap& heap, const Type& type, JsonNode node) : heap_(heap), type_(type) {
  fields_.reserve(type.fields.size());
  for (const Field& field : type.fields) {
    fields_.push_back(
        decode(heap, *field.type, find_path(node, field.source.empty() ? field.name : field.source)));
  }
}

Value& RecordBuilder::operator[](std::string_view name) {
  return fields_[field_index(type_, name)];
}

}  // namespace berth::tmpl
