#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_reader.hpp"
#include "tmpl/function.hpp"

namespace re2 {
class RE2;
}

// What the functions that look things up have in common.
namespace berth::tmpl {

// One query of one call, which it records in the session.
class Question {
 public:
  // The label shows the argument at `subject`, if there is one. Parameters without a value are dropped.
  Question(Call& call, Query query, size_t subject = 0);

  bool is_answered() const { return answer_ != nullptr; }
  bool is_found() const { return is_answered() && answer_->found; }
  // The function cannot do with this answer, so the render waits for another.
  void wait();

  // These two need is_found().
  std::string_view body() const { return answer_->body; }
  JsonNode json();
  // Those of the answer's array, and none if it is not found.
  std::vector<JsonNode> rows();

 private:
  Session& session_;
  size_t index_ = 0;
  const Answer* answer_ = nullptr;
  std::optional<JsonDocument> document_;
};

// The named groups of `grammar`, which must match all of `text`. That comes from the argument at `subject`.
using Groups = std::map<std::string, std::string, std::less<>>;
Groups read_subject(const Call& call, size_t subject, std::string_view text, const re2::RE2& grammar,
                    std::string_view example);

// Follows a path such as "Node.ID". Nothing for null.
std::optional<JsonNode> find_path(JsonNode node, std::string_view path);
std::string_view text_at(JsonNode node, std::string_view path);
std::vector<JsonNode> rows_at(JsonNode node, std::string_view path);

// The zero of `type` for what is absent or of another kind.
Value decode(Heap& heap, const Type& type, std::optional<JsonNode> node);

// A record as decode() makes it, of which some fields can then be changed.
class RecordBuilder {
 public:
  RecordBuilder(Heap& heap, const Type& type, JsonNode node);

  Value& operator[](std::string_view name);
  Value finish() { return heap_.list(std::move(fields_), type_); }

 private:
  Heap& heap_;
  const Type& type_;
  std::vector<Value> fields_;
};

// Always sorted.
inline constexpr Type service_tags{"dependency.ServiceTags", Kind::list, &types::string};

constexpr Type record_type(std::string_view name, std::span<const Field> fields,
                           std::span<const Function> methods = {}) {
  return {.name = name,
          .kind = Kind::record,
          .pointer = name.starts_with('*'),
          .fields = fields,
          .methods = methods};
}

}  // namespace berth::tmpl
