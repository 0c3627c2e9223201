#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace berth::shim {

// A file or directory of the host, shown inside a sandbox.
struct Bind {
  enum Flag : int64_t {
    read_only = 1,
    // One of the host's own directories. It is skipped if it is missing, and what the sandbox's root holds
    // in its place shows over it.
    lent = 2,
    follows_host = 4,  // What the host mounts below it later appears in the task.
    shared = 8,        // And the other way.
  };

  std::string source;
  std::string target;  // Absolute, with no "." or ".." and no spare slash.
  int64_t flags = 0;
};

// How a task is set apart from the machine. It is not, if `root` is empty.
struct Sandbox {
  std::string root;  // The directory that becomes "/".
  int64_t no_pivot_root = 0;
  int64_t own_pids = 0;
  int64_t own_ipc = 0;
  std::string hostname;  // Empty for the host's.

  // A bit for each capability: those that the task can ever have, and those that it starts with.
  int64_t capability_bound = 0;
  int64_t capabilities = 0;
  std::vector<int64_t> syscall_filter;  // A seccomp program, one instruction in each.

  // The encoding has no lists of structs.
  std::vector<std::string> bind_sources;
  std::vector<std::string> bind_targets;
  std::vector<int64_t> bind_flags;

  // A bind must come after those that hold its target.
  void add(Bind bind) {
    bind_sources.push_back(std::move(bind.source));
    bind_targets.push_back(std::move(bind.target));
    bind_flags.push_back(bind.flags);
  }

  std::vector<Bind> binds() const {
    std::vector<Bind> all(std::min({bind_sources.size(), bind_targets.size(), bind_flags.size()}));
    for (size_t i = 0; i < all.size(); ++i) {
      all[i] = {bind_sources[i], bind_targets[i], bind_flags[i]};
    }
    return all;
  }

  static void fields(auto& self, auto&& visit) {
    visit("root", self.root);
    visit("no_pivot_root", self.no_pivot_root);
    visit("own_pids", self.own_pids);
    visit("own_ipc", self.own_ipc);
    visit("hostname", self.hostname);
    visit("capability_bound", self.capability_bound);
    visit("capabilities", self.capabilities);
    visit("syscall_filter", self.syscall_filter);
    visit("bind_source", self.bind_sources);
    visit("bind_target", self.bind_targets);
    visit("bind_flags", self.bind_flags);
  }
};

}  // namespace berth::shim
