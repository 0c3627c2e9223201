#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/job.hpp"

// A job's blocks as trees of named text, which is the form in which they are compared and shown.
namespace berth {

struct OutlineField {
  std::string value;
  bool is_entry = false;  // Of a map, so that being there matters even with an empty value.
  bool is_minor = false;  // Shown only when it is edited.
  bool operator==(const OutlineField&) const = default;
};

struct Outline {
  std::string name;
  std::string identity;   // Two siblings of one name and identity are versions of the same block.
  bool is_minor = false;  // Left out of a block that is added or deleted whole.
  std::map<std::string, OutlineField> fields;
  std::vector<std::string> items;  // A list of strings has these, and nothing else.
  std::vector<Outline> blocks;
  bool operator==(const Outline&) const = default;
};

// Without a job's groups and a group's tasks, and without what the server sets.
Outline outline_of(const Job& job);
Outline outline_of(const TaskGroup& group);
Outline outline_of(const Task& task);

}  // namespace berth
