#include "drivers/accounts.hpp"

#include <optional>

#include <grp.h>
#include <pwd.h>

#include "base/text.hpp"
#include "drivers/os_error.hpp"

namespace berth::drivers {
namespace {

constexpr size_t entry_bytes = size_t{16} << 10;

std::vector<uint32_t> groups_of(const passwd& entry) {
  std::vector<gid_t> groups(1);
  int count = 1;
  while (getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0 &&
         static_cast<size_t>(count) > groups.size()) {
    groups.resize(static_cast<size_t>(count));
  }
  groups.resize(static_cast<size_t>(count));
  return groups;
}

}  // namespace

Result<Account> find_account(const std::string& user) {
  std::vector<char> buffer(entry_bytes);
  passwd entry{};
  passwd* found = nullptr;
  int problem = getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  const std::optional<int64_t> number = parse_integer(user);
  if (found == nullptr && number && *number >= 0 && *number < UINT32_MAX) {
    problem = getpwuid_r(static_cast<uid_t>(*number), &entry, buffer.data(), buffer.size(), &found);
  }
  if (found != nullptr) {
    return Account{entry.pw_name, entry.pw_dir, entry.pw_uid, entry.pw_gid, groups_of(entry)};
  }
  if (problem != 0 && problem != ENOENT) return os_error("look up the user " + quote(user), problem);
  return invalid("this node has no user {}", quote(user));
}

}  // namespace berth::drivers
