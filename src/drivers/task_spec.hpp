#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/values.hpp"
#include "drivers/accounts.hpp"
#include "drivers/launch.hpp"
#include "shim/protocol.hpp"

// The steps from a Launch to a shim::Spec that the drivers share. They may block.
namespace berth::drivers {

// A plugin's `denied_host_uids` and `denied_host_gids`.
struct DeniedIds {
  using Ranges = std::vector<std::pair<int64_t, int64_t>>;

  Ranges uids;
  Ranges gids;
};

// Each list is written as in "0,10-15".
Result<DeniedIds> parse_denied_ids(std::string_view driver, std::string_view uids, std::string_view gids);

// The agent's own account if `user` is empty.
Result<Account> allowed_account(const std::string& user, const DeniedIds& denied);

// As the agent sees it.
std::string task_directory(const Launch& launch);

// With the user, the logs, the cores and the network, and the task's directory to work in.
shim::Spec basic_spec(const Launch& launch, const Account& account);

StringMap environment_for(const Launch& launch, const Account& account, const std::string& work_dir);
void set_environment(shim::Spec& spec, const StringMap& env);

// Also makes the program its own first argument.
void set_command(shim::Spec& spec, const std::string& program, const std::vector<std::string>& args);

bool is_file(const std::string& path);

// A download lacks the right to execute. A `path` outside the allocation's directory is left alone.
void make_executable(const Launch& launch, const std::string& path);

// The command's path from the task's directory, if it is in local/ or in the directory itself.
// It is made executable.
std::optional<std::string> find_in_task_directory(const std::string& command, const Launch& launch);

// The absolute directories of the PATH in `env`, then the usual ones.
std::vector<std::string> search_path(const StringMap& env);

// For a task that sees the node's files: in the task's directory, then on its PATH.
Result<std::string> find_program(const std::string& command, const Launch& launch, const StringMap& env);

// The kernel could not pass one on, and in a spec it would end the field.
Status refuse_nul_bytes(const shim::Spec& spec);

void set_leash(shim::Spec& spec, const Leash& leash);

}  // namespace berth::drivers
