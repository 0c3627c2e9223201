#include "cli/diff_view.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace berth::cli {
namespace {

constexpr size_t step = 2;

std::string_view marker_of(DiffType type) {
  switch (type) {
    case DiffType::added:
      return "+ ";
    case DiffType::deleted:
      return "- ";
    case DiffType::edited:
      return "+/- ";
    case DiffType::none:
      break;
  }
  return "";
}

Tone tone_of(DiffType type) {
  if (type == DiffType::added) return Tone::good;
  if (type == DiffType::deleted) return Tone::bad;
  return type == DiffType::edited ? Tone::warning : Tone::plain;
}

// Of these siblings, so that their names line up.
template <class... Lists>
size_t widest_marker(const Lists&... lists) {
  size_t widest = 0;
  const auto widen = [&widest](const auto& diff) { widest = std::max(widest, marker_of(diff.type).size()); };
  (std::ranges::for_each(lists, widen), ...);
  return widest;
}

std::string in_parentheses(const std::vector<std::string>& notes) {
  return notes.empty() ? "" : fmt::format(" ({})", join(notes, ", "));
}

// Unlike quote(), to_json() does not cut a long value, whose end may be what differs.
std::string values_of(const FieldDiff& field) {
  if (field.type == DiffType::edited) return fmt::format("{} => {}", to_json(field.old), to_json(field.new_));
  return to_json(field.type == DiffType::deleted ? field.old : field.new_);
}

class DiffWriter {
 public:
  explicit DiffWriter(bool verbose) : verbose_(verbose) {}

  std::vector<DiffLine> write(const JobDiff& job) && {
    line({0, 0}, job.type, "Job: " + to_json(job.id));
    if (shows_content(job.type)) write_content(job, 0);
    const Margin margin{0, widest_marker(job.task_groups)};
    for (const TaskGroupDiff& group : job.task_groups) {
      write_group(group, margin);
    }
    return std::move(lines_);
  }

 private:
  struct Margin {
    size_t indent;
    size_t marker_width;
  };

  bool shows_content(DiffType type) const { return verbose_ || type == DiffType::edited; }

  void line(Margin margin, DiffType type, std::string_view text) {
    lines_.push_back({type, fmt::format("{:{}}{:{}}{}", "", margin.indent, marker_of(type),
                                        margin.marker_width, single_line(text))});
  }

  void write_group(const TaskGroupDiff& group, Margin margin) {
    std::vector<std::string> fates;
    for (const auto& [fate, count] : group.updates) {
      fates.push_back(fmt::format("{} {}", count, fate));
    }
    line(margin, group.type, "Task Group: " + to_json(group.name) + in_parentheses(fates));
    if (shows_content(group.type)) write_content(group, step);
    const Margin inner{step, widest_marker(group.tasks)};
    for (const TaskDiff& task : group.tasks) {
      line(inner, task.type, "Task: " + to_json(task.name) + in_parentheses(task.annotations));
      if (shows_content(task.type)) write_content(task, 2 * step);
    }
  }

  template <class Diff>
  void write_content(const Diff& diff, size_t indent) {
    const Margin margin{indent, widest_marker(diff.fields, diff.objects)};
    size_t longest_name = 0;
    for (const FieldDiff& field : diff.fields) {
      longest_name = std::max(longest_name, width_of(field.name));
    }
    for (const FieldDiff& field : diff.fields) {
      line(margin, field.type,
           fmt::format("{}: {:{}}{}{}", field.name, "", longest_name - width_of(field.name), values_of(field),
                       in_parentheses(field.annotations)));
    }
    for (const ObjectDiff& object : diff.objects) {
      line(margin, object.type, object.name + " {");
      write_content(object, indent + step);
      line(margin, DiffType::none, "}");
    }
  }

  bool verbose_;
  std::vector<DiffLine> lines_;
};

}  // namespace

std::vector<DiffLine> diff_lines(const JobDiff& diff, bool verbose) {
  return DiffWriter(verbose).write(diff);
}

void show_diff(Output& output, const JobDiff& diff, bool verbose) {
  for (const auto& [type, text] : diff_lines(diff, verbose)) {
    output.say(text, tone_of(type));
  }
}

}  // namespace berth::cli
