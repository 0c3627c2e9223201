#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

namespace berth::etcd {

inline constexpr const char* data_directory = "data";

struct MemberOptions {
  std::string server_id;
  std::string cluster;
  std::vector<std::string> members;
  bool drops_others = false;
  Duration election_time = 700ms;
};

// For etcd 3.4 and later, run in the member's directory.
std::vector<std::string> member_arguments(const MemberOptions& options);

}  // namespace berth::etcd
