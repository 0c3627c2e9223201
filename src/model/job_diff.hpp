#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "model/job.hpp"

// The difference between two versions of a job, under the names and in the shape that Nomad gives it.
namespace berth {

enum class DiffType : uint8_t { none, added, deleted, edited };
void write_custom_json(JsonWriter& out, const DiffType& type);
void read_custom_json(JsonNode node, DiffType& type);

struct FieldDiff {
  DiffType type = DiffType::none;
  std::string name;
  std::string old;
  std::string new_;
  StringList annotations;
};
BOOST_DESCRIBE_STRUCT(FieldDiff, (), (type, name, old, new_, annotations))

// One that has been edited also lists its other fields, as context.
struct ObjectDiff {
  DiffType type = DiffType::none;
  std::string name;
  List<FieldDiff> fields;
  List<ObjectDiff> objects;
};
BOOST_DESCRIBE_STRUCT(ObjectDiff, (), (type, name, fields, objects))

struct TaskDiff {
  DiffType type = DiffType::none;
  std::string name;
  List<FieldDiff> fields;
  List<ObjectDiff> objects;
  StringList annotations;
};
BOOST_DESCRIBE_STRUCT(TaskDiff, (), (type, name, fields, objects, annotations))

struct TaskGroupDiff {
  DiffType type = DiffType::none;
  std::string name;
  List<FieldDiff> fields;
  List<ObjectDiff> objects;
  List<TaskDiff> tasks;
  Map<int64_t> updates;  // How many allocations meet each fate, as in "in-place update". Only in a plan.
};
BOOST_DESCRIBE_STRUCT(TaskGroupDiff, (), (type, name, fields, objects, tasks, updates))

struct JobDiff {
  DiffType type = DiffType::none;
  std::string id;
  List<FieldDiff> fields;
  List<ObjectDiff> objects;
  List<TaskGroupDiff> task_groups;
};
BOOST_DESCRIBE_STRUCT(JobDiff, (), (type, id, fields, objects, task_groups))
BERTH_DECLARE_JSON(JobDiff);

// `before` is null for a new job. Both have their defaults.
JobDiff diff_jobs(const Job* before, const Job& after);

}  // namespace berth
