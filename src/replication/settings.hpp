#pragma once

#include <cstdint>
#include <string>

#include "base/time.hpp"

namespace berth::replication {

struct Settings {
  std::string prefix = "/berth/";
  std::string server_id;
  int format_version = 0;
  Duration beat_interval = 500ms;
  Duration patience = 3s;  // With a leader that writes nothing, before another takes over.
  // A new base is due when the entries since the last one are as large as that, and at least this.
  uint64_t least_log_bytes = uint64_t{4} << 20;
};

}  // namespace berth::replication
