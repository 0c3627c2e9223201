#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace berth::drivers {

struct Account {
  std::string name;
  std::string home;
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;  // With `gid`.
};

// By name, or failing that by number. It may ask a directory service, so it may block.
// An unknown user is an error of the kind `invalid`.
Result<Account> find_account(const std::string& user);

}  // namespace berth::drivers
