#pragma once

#include <string>

#include "base/json.hpp"
#include "model/task_group.hpp"

namespace berth {

// Whether a replacement takes over its predecessor's disk. `migrate` implies `sticky`.
inline bool keeps_disk(const TaskGroup& group) {
  return *group.ephemeral_disk->sticky || *group.ephemeral_disk->migrate;
}

// What the server knows of an allocation's disk, for the nodes on both sides of a handover.
struct DiskClaim {
  bool awaited = false;  // A replacement, present or to come, has yet to take it.
  bool node_is_down = false;
  std::string
      fallback;  // Its predecessor, if it has never started and so has added nothing to that one's data.
};
BOOST_DESCRIBE_STRUCT(DiskClaim, (), (awaited, node_is_down, fallback))
BERTH_FIELD(DiskClaim, fallback, .omit_empty = true)

}  // namespace berth
