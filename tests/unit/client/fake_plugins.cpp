#include "fake_plugins.hpp"

#include <utility>

namespace berth::client::testing {
namespace {

class FakeConnection final : public csi::Plugin {
 public:
  FakeConnection(FakePlugin& plugin, Executor& executor) : plugin_(plugin), executor_(executor) {}

  void call(csi::Call call, Duration deadline, Done done) override {
    const std::string rpc(csi::rpc_of(call));
    if (rpc.ends_with("Volume")) plugin_.volume_calls.push_back(rpc);
    csi::Outcome<csi::Reply> outcome =
        std::visit([this](const auto& asked) { return csi::Reply(this->answer(asked)); }, call);
    if (plugin_.faults.contains(rpc)) outcome = plugin_.faults.at(rpc);
    const bool is_held = plugin_.held.contains(rpc);
    if (is_held) outcome = csi::Failure{csi::Code::deadline_exceeded, "too slow", csi::Reach::unanswered};
    answers_.push_back(executor_.after(is_held ? deadline : 0s, std::bind_front(std::move(done), outcome)));
  }

 private:
  template <class Request>
  static typename Request::Reply answer(const Request& /*request*/) {
    return {};
  }
  static csi::PluginCapabilities answer(const csi::GetPluginCapabilities&) {
    return {.controller_service = true};
  }
  static CsiControllerInfo answer(const csi::ControllerGetCapabilities&) {
    return {.supports_attach_detach = true};
  }
  csi::Readiness answer(const csi::Probe&) const { return {plugin_.is_ready}; }
  CsiNodeInfo answer(const csi::NodeGetInfo&) const { return {.id = plugin_.node_id}; }

  FakePlugin& plugin_;
  Executor& executor_;
  std::vector<Subscription> answers_;
};

}  // namespace

std::unique_ptr<csi::Plugin> connect_to(FakePlugin& plugin, Executor& executor) {
  return std::make_unique<FakeConnection>(plugin, executor);
}

Result<PluginSite> FakePluginSites::prepare(const std::string& run_id, const std::string& plugin_id,
                                            PluginRoles /*roles*/, bool /*shares_mounts*/) {
  prepared.insert(run_id);
  return PluginSite{"/state/run/" + run_id, "/state/node/" + plugin_id};
}

std::string FakePluginSites::find_socket(const std::string& run_id) const {
  return prepared.contains(run_id) && plugins.contains(run_id) && plugins.at(run_id).listens ? run_id : "";
}

std::unique_ptr<csi::Plugin> FakePluginSites::connect(const std::string& socket_path) {
  return connect_to(plugins.at(socket_path), executor_);
}

std::optional<CsiInfo> FakePluginSites::recall(const std::string& run_id) const {
  return notes_.contains(run_id) ? std::optional(notes_.at(run_id)) : std::nullopt;
}

void FakePluginSites::read_stderr(const std::string& /*alloc_root*/, const std::string& /*task*/,
                                  std::function<void(std::string)> done) {
  executor_.post(std::bind_front(std::move(done), stderr_text));
}

void FakePluginSites::keep_only(const std::set<std::string>& run_ids,
                                const std::set<std::string>& /*plugin_ids*/) {
  std::erase_if(prepared, [&](const std::string& id) { return !run_ids.contains(id); });
  std::erase_if(notes_, [&](const auto& note) { return !run_ids.contains(note.first); });
}

}  // namespace berth::client::testing
