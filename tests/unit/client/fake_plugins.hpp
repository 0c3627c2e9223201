#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/plugin_sites.hpp"
#include "runtime/executor.hpp"

namespace berth::client::testing {

// A plugin's process. It outlives the client.
struct FakePlugin {
  bool listens = false;
  bool is_ready = true;
  std::string node_id = "i-1";
  std::map<std::string, csi::Failure> faults;  // By RPC.
  std::set<std::string> held;                  // RPCs that run into their deadline.
  std::vector<std::string> volume_calls;
};

std::unique_ptr<csi::Plugin> connect_to(FakePlugin& plugin, Executor& executor);

class FakePluginSites final : public PluginSites {
 public:
  explicit FakePluginSites(Executor& executor) : executor_(executor) {}

  Result<PluginSite> prepare(const std::string& run_id, const std::string& plugin_id, PluginRoles roles,
                             bool shares_mounts) override;
  std::string find_socket(const std::string& run_id) const override;
  std::unique_ptr<csi::Plugin> connect(const std::string& socket_path) override;
  void remember(const std::string& run_id, const CsiInfo& info) override { notes_[run_id] = info; }
  std::optional<CsiInfo> recall(const std::string& run_id) const override;
  void read_stderr(const std::string& alloc_root, const std::string& task,
                   std::function<void(std::string)> done) override;
  void keep_only(const std::set<std::string>& run_ids, const std::set<std::string>& plugin_ids) override;

  // By run.
  std::set<std::string> prepared;
  std::map<std::string, FakePlugin> plugins;
  std::string stderr_text;

 private:
  Executor& executor_;
  std::map<std::string, CsiInfo> notes_;
};

}  // namespace berth::client::testing
