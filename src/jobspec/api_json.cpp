#include "jobspec/api_json.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/limits.hpp"

namespace berth::jobspec {
namespace {

void record_places(const hcl::Expression& json, Place& place) {
  const bool is_object = json.form == hcl::Form::object;
  for (size_t i = 0; i < json.operands.size(); i += is_object ? 2 : 1) {
    const hcl::Expression& first = *json.operands[i];
    Place& part = is_object ? place[first.value.as_string()] : place[i];
    part.range = first.range;
    record_places(is_object ? *json.operands[i + 1] : first, part);
  }
}

const hcl::Expression& unwrapped(const hcl::Expression& root) {
  for (size_t i = 0; root.form == hcl::Form::object && i < root.operands.size(); i += 2) {
    if (equal_ignoring_case(root.operands[i]->value.as_string(), "Job")) return *root.operands[i + 1];
  }
  return root;
}

// "TaskGroups[0].Count: expected..." gives "TaskGroups/0/Count".
std::string path_in(std::string_view mismatch) {
  const std::string_view steps = mismatch.substr(0, mismatch.find(": "));
  return replace_all(replace_all(replace_all(steps, "]", ""), "[", "/"), ".", "/");
}

// Null, false, 0, "", [] or {}, as other versions of Nomad print for fields that this one lacks.
bool says_nothing(const hcl::Expression& json) {
  if (json.form != hcl::Form::literal) return json.operands.empty();
  constexpr std::array<std::string_view, 4> blanks{"null", "false", "0", "\"\""};
  return std::ranges::find(blanks, json.range.text()) != blanks.end();
}

// A value, with the way to it and the place to blame for it.
struct Part {
  const hcl::Expression& json;
  const hcl::Range& range;
  std::string path;

  // The member whose key is operand `i`.
  Part member(size_t i) const {
    const hcl::Expression& key = *json.operands[i];
    return {*json.operands[i + 1], key.range, path + (path.empty() ? "" : ".") + key.value.as_string()};
  }
  Part item(size_t i) const {
    return {*json.operands[i], json.operands[i]->range, fmt::format("{}[{}]", path, i)};
  }
};

struct FieldCheck {
  std::string name;
  void (*check)(const Part&, Diagnostics&);
};

void check_members(const Part& object, const std::vector<FieldCheck>& fields, Diagnostics& diagnostics) {
  for (size_t i = 0; object.json.form == hcl::Form::object && i < object.json.operands.size(); i += 2) {
    const std::string& key = object.json.operands[i]->value.as_string();
    const Part member = object.member(i);
    const auto field = std::ranges::find_if(
        fields, [&](const FieldCheck& one) { return equal_ignoring_case(one.name, key); });
    if (field != fields.end()) {
      field->check(member, diagnostics);
    } else if (!says_nothing(member.json) && diagnostics.size() < hcl::max_diagnostics) {
      std::vector<std::string_view> names;
      std::ranges::transform(fields, std::back_inserter(names), &FieldCheck::name);
      const std::string problem = fmt::format("unknown key {} in {} is ignored", quote(key),
                                              object.path.empty() ? "the job" : object.path);
      hcl::report(diagnostics, hcl::warning_at(member.range, problem, did_you_mean(key, names)));
    }
  }
}

// The codec skips unknown keys and stops at the first wrong value. A file's author wants to hear of all.
template <class T>
void check(const Part& part, Diagnostics& diagnostics) {
  const size_t operands = part.json.operands.size();
  if constexpr (detail::Indirect<T>) {
    check<std::remove_cvref_t<decltype(*std::declval<T>())>>(part, diagnostics);
  } else if constexpr (Described<T>) {
    static const std::vector<FieldCheck> fields = [] {
      std::vector<FieldCheck> list;
      for_each_field<T>([&](auto field) {
        constexpr auto pointer = decltype(field)::pointer;
        list.push_back({detail::json_name<T, pointer>(field.name),
                        check<std::remove_cvref_t<decltype(std::declval<T>().*pointer)>>});
      });
      return list;
    }();
    check_members(part, fields, diagnostics);
  } else if constexpr (detail::Mapping<T>) {
    for (size_t i = 0; part.json.form == hcl::Form::object && i < operands; i += 2) {
      check<typename T::mapped_type>(part.member(i), diagnostics);
    }
  } else if constexpr (detail::Sequence<T>) {
    for (size_t i = 0; part.json.form == hcl::Form::tuple && i < operands; ++i) {
      check<typename T::value_type>(part.item(i), diagnostics);
    }
  } else if (const Result<T> value = from_json<T>(part.json.range.text()); !value) {
    hcl::report(diagnostics, hcl::error_at(part.range, value.error().within(part.path).message));
  }
}

}  // namespace

Job decode_api_json(const hcl::Expression& root, Place& place, Diagnostics& diagnostics) {
  const hcl::Expression& json = unwrapped(root);
  if (json.form != hcl::Form::object) {
    hcl::report(diagnostics, hcl::error_at(json.range, "expected a job, as a JSON object"));
    return {};
  }
  place.range = json.range;
  record_places(json, place);

  check<Job>({json, json.range, ""}, diagnostics);
  if (has_errors(diagnostics)) return {};
  Result<Job> job = from_json<Job>(json.range.text());
  if (job) return *std::move(job);
  const std::string& problem = job.error().message;
  hcl::report(diagnostics, hcl::error_at(place.nearest(path_in(problem)).range, problem));
  return {};
}

}  // namespace berth::jobspec
