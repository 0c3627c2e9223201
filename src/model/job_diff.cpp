#include "model/job_diff.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "model/job_outline.hpp"

namespace berth {
namespace {

constexpr auto type_names = std::to_array<std::string_view>({"None", "Added", "Deleted", "Edited"});

// Either is null if that version lacks it.
template <class T>
struct Versions {
  const T* before = nullptr;
  const T* after = nullptr;

  const T& either() const { return after != nullptr ? *after : *before; }
  bool are_both_there() const { return before != nullptr && after != nullptr; }

  DiffType type(bool differ) const {
    if (before == nullptr) return DiffType::added;
    if (after == nullptr) return DiffType::deleted;
    return differ ? DiffType::edited : DiffType::none;
  }

  // Their members at `list`, paired and ordered by the name that `name_of` gives.
  template <class Member, class Container, class NameOf>
  auto pair_up(Container T::* list, const NameOf& name_of) const {
    std::map<std::string, Versions<Member>> pairs;
    for (const auto& [owner, side] :
         {std::pair(before, &Versions<Member>::before), std::pair(after, &Versions<Member>::after)}) {
      if (owner == nullptr) continue;
      for (const Member& member : owner->*list) {
        pairs[name_of(member)].*side = &member;
      }
    }
    return pairs;
  }
};

bool is_change(const auto& diff) {
  return diff.type != DiffType::none;
}

FieldDiff diff_field(const std::string& name, const OutlineField* before, const OutlineField* after) {
  FieldDiff diff{.name = name,
                 .old = before != nullptr ? before->value : "",
                 .new_ = after != nullptr ? after->value : ""};
  const auto is_set = [](const OutlineField* field) {
    return field != nullptr && (field->is_entry || !field->value.empty());
  };
  if (is_set(before) || is_set(after)) {
    diff.type =
        Versions<OutlineField>{is_set(before) ? before : nullptr, is_set(after) ? after : nullptr}.type(
            diff.old != diff.new_);
  }
  return diff;
}

List<FieldDiff> diff_fields(Versions<Outline> outlines) {
  using Entry = std::pair<const std::string, OutlineField>;
  const auto field_of = [](const Entry* entry) { return entry != nullptr ? &entry->second : nullptr; };
  List<FieldDiff> diffs;
  for (const auto& [name, entries] : outlines.pair_up<Entry>(&Outline::fields, std::mem_fn(&Entry::first))) {
    FieldDiff diff = diff_field(name, field_of(entries.before), field_of(entries.after));
    const bool is_the_change = is_change(diff) && outlines.are_both_there();
    if (!entries.either().second.is_minor || is_the_change) diffs.push_back(std::move(diff));
  }
  return diffs;
}

List<FieldDiff> diff_items(Versions<Outline> lists) {
  List<FieldDiff> diffs;
  for (const auto& [text, item] : lists.pair_up<std::string>(&Outline::items, std::identity())) {
    diffs.push_back({.type = item.type(false),
                     .name = lists.either().name,
                     .old = item.before != nullptr ? text : "",
                     .new_ = item.after != nullptr ? text : ""});
  }
  std::ranges::sort(diffs, {}, [](const FieldDiff& diff) { return std::tie(diff.old, diff.new_); });
  return diffs;
}

// Equal blocks are paired first, so that one which is inserted does not make its namesakes look edited.
std::vector<Versions<Outline>> pair_blocks(Versions<Outline> owners) {
  static const std::vector<Outline> none;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Outline*>> unpaired;
  for (const Outline& old : owners.before != nullptr ? owners.before->blocks : none) {
    unpaired[{old.name, old.identity}].push_back(&old);
  }
  std::vector<Versions<Outline>> pairs;
  for (const Outline& block : owners.after != nullptr ? owners.after->blocks : none) {
    pairs.push_back({.after = &block});
  }
  for (const bool must_be_equal : {true, false}) {
    for (Versions<Outline>& pair : pairs) {
      std::vector<const Outline*>& candidates = unpaired[{pair.after->name, pair.after->identity}];
      const auto match = std::ranges::find_if(
          candidates, [&](const Outline* old) { return !must_be_equal || *old == *pair.after; });
      if (pair.before != nullptr || match == candidates.end()) continue;
      pair.before = *match;
      candidates.erase(match);
    }
  }
  for (const auto& [identity, blocks] : unpaired) {
    for (const Outline* old : blocks) {
      pairs.push_back({.before = old});
    }
  }
  return pairs;
}

// Namesakes stay together, where the first of them is.
List<ObjectDiff> gather_namesakes(List<ObjectDiff> diffs) {
  std::map<std::string, size_t> places;
  std::multimap<size_t, ObjectDiff*> ordered;
  for (ObjectDiff& diff : diffs) {
    ordered.emplace(places.try_emplace(diff.name, places.size()).first->second, &diff);
  }
  List<ObjectDiff> gathered;
  for (const auto& [place, diff] : ordered) {
    gathered.push_back(std::move(*diff));
  }
  return gathered;
}

// With `context`, a list of strings that has not changed is kept too.
List<ObjectDiff> diff_blocks(Versions<Outline> owners, bool context) {
  List<ObjectDiff> diffs;
  for (const Versions<Outline>& pair : pair_blocks(owners)) {
    const Outline& block = pair.either();
    const bool is_list = !block.items.empty();
    const DiffType type = pair.type(pair.are_both_there() && *pair.before != *pair.after);
    if (block.is_minor && !owners.are_both_there()) continue;
    if (type == DiffType::none && (!context || !is_list || block.is_minor)) continue;
    diffs.push_back(
        {type, block.name, is_list ? diff_items(pair) : diff_fields(pair), diff_blocks(pair, true)});
  }
  return gather_namesakes(std::move(diffs));
}

// For a job, a group or a task, of which only the changes are listed.
template <class Diff, class T>
Diff diff_own_content(Versions<T> versions) {
  const Outline before = versions.before != nullptr ? outline_of(*versions.before) : Outline();
  const Outline after = versions.after != nullptr ? outline_of(*versions.after) : Outline();
  const Versions<Outline> outlines{versions.before != nullptr ? &before : nullptr,
                                   versions.after != nullptr ? &after : nullptr};
  Diff diff{.type = versions.type(before != after),
            .fields = diff_fields(outlines),
            .objects = diff_blocks(outlines, false)};
  std::erase_if(diff.fields, [](const FieldDiff& field) { return !is_change(field); });
  return diff;
}

TaskGroupDiff diff_groups(Versions<TaskGroup> groups) {
  auto diff = diff_own_content<TaskGroupDiff>(groups);
  diff.name = *groups.either().name;
  for (const auto& [name, tasks] : groups.pair_up<Task>(&TaskGroup::tasks, std::mem_fn(&Task::name))) {
    diff.tasks.push_back(diff_own_content<TaskDiff>(tasks));
    diff.tasks.back().name = name;
    if (!is_change(diff) && is_change(diff.tasks.back())) diff.type = DiffType::edited;
  }
  return diff;
}

}  // namespace

BERTH_DEFINE_JSON(JobDiff);

void write_custom_json(JsonWriter& out, const DiffType& type) {
  out.string(type_names.at(static_cast<size_t>(type)));
}

void read_custom_json(JsonNode node, DiffType& type) {
  const auto* name = std::ranges::find(type_names, node.as_string());
  if (name == type_names.end()) node.mismatch("None, Added, Deleted or Edited");
  type = static_cast<DiffType>(name - type_names.begin());
}

JobDiff diff_jobs(const Job* before, const Job& after) {
  const Versions<Job> jobs{before, &after};
  auto diff = diff_own_content<JobDiff>(jobs);
  diff.id = *after.id;
  const auto name_of = [](const TaskGroup& group) { return *group.name; };
  for (const auto& [name, groups] : jobs.pair_up<TaskGroup>(&Job::task_groups, name_of)) {
    diff.task_groups.push_back(diff_groups(groups));
    if (!is_change(diff) && is_change(diff.task_groups.back())) diff.type = DiffType::edited;
  }
  return diff;
}

}  // namespace berth
