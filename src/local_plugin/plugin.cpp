#include "local_plugin/plugin.hpp"

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <sys/mount.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/version.hpp"
#include "local_plugin/copying.hpp"
#include "local_plugin/ext4.hpp"
#include "local_plugin/loop_device.hpp"
#include "local_plugin/rules.hpp"
#include "local_plugin/site.hpp"
#include "model/plugin_tasks.hpp"
#include "runtime/descriptor.hpp"
#include "runtime/turns.hpp"

namespace berth::local_plugin {
namespace {

// The calls that ask the plugin about itself.
csi::Reply introduction(const CsiInfo& info, const csi::GetPluginInfo&) {
  return csi::PluginInfo{info.provider, info.provider_version};
}
csi::Reply introduction(const CsiInfo& info, const csi::GetPluginCapabilities&) {
  return csi::PluginCapabilities{info.requires_controller_plugin, info.requires_topologies, info.expansion};
}
csi::Reply introduction(const CsiInfo&, const csi::Probe&) {
  return csi::Readiness{};
}
csi::Reply introduction(const CsiInfo& info, const csi::ControllerGetCapabilities&) {
  return info.controller_info.value();
}
csi::Reply introduction(const CsiInfo& info, const csi::NodeGetCapabilities&) {
  return info.node_info.value();
}
csi::Reply introduction(const CsiInfo& info, const csi::NodeGetInfo&) {
  return info.node_info.value();
}

// What a call must have to itself. A name comes before a disk, so that no two calls wait for each other.
template <class Request>
std::vector<std::string> subjects_of(const Request& call) {
  if constexpr (std::is_same_v<Request, csi::CreateVolume>) {
    const std::string source = key_in(call.clone_id.empty() ? call.snapshot_id : call.clone_id.text);
    if (source.empty()) return {"volume " + call.name.text};
    return {"volume " + call.name.text, source};
  } else if constexpr (std::is_same_v<Request, csi::CreateSnapshot>) {
    return {"snapshot " + call.name, key_in(call.volume.text)};
  } else if constexpr (std::is_same_v<Request, csi::DeleteSnapshot>) {
    return {key_in(call.snapshot_id)};
  } else if constexpr (requires { call.volume; }) {
    return {key_in(call.volume.text)};
  } else {
    return {};
  }
}

// A draft is left by a crash, perhaps during a copy.
void recover(Site& site) {
  std::call_once(site.recovered, [&] {
    if (!has_drafts(site.root)) return;
    for (const std::string& key : site.volumes.keys()) {
      if (const Result<Disk> disk = site.volumes.with_key(key)) thaw(*disk);
    }
    if (const Status removed = remove_drafts(site.root); !removed) {
      log::warn("a half-made local volume is left: {}", removed.error().message);
    }
  });
}

class LocalPlugin final : public csi::Plugin {
 public:
  LocalPlugin(Executor& executor, const std::string& directory, const std::string& node_id)
      : executor_(executor), site_(std::make_shared<Site>(directory, node_id)), turns_(executor) {
    if (has_drafts(directory)) executor_.offload([site = site_] { recover(*site); }, [] {});
  }
  ~LocalPlugin() override { site_->is_stopping = true; }

  void call(csi::Call call, Duration deadline, Done done) override {
    const auto job = std::make_shared<Job>(Job{.done = std::move(done)});
    job->deadline = executor_.after(deadline, lifetime_.guard([&late = *job] {
      late.finish(csi::Failure{csi::Code::deadline_exceeded, "its deadline passed", csi::Reach::unanswered});
    }));
    std::visit([&](auto& request) { begin(job, std::move(request)); }, call);
  }

 private:
  // It goes on past its deadline, so that a repeated call finds the work done.
  struct Job {
    Done done;
    Subscription deadline;
    std::vector<Turns::Turn> turns;

    void finish(csi::Outcome<csi::Reply> outcome) {
      if (done) std::exchange(done, nullptr)(std::move(outcome));
    }
  };

  template <class Request>
  void begin(const std::shared_ptr<Job>& job, Request request) {
    if constexpr (requires { answer(*site_, request); }) {
      take_turns(job, std::move(request));
    } else if constexpr (std::is_empty_v<Request>) {
      finish_soon(job, introduction(describe(site_->node_id), request));
    } else {
      finish_soon(job, csi::Failure{csi::Code::unimplemented, "a local volume needs no attaching"});
    }
  }

  void finish_soon(const std::shared_ptr<Job>& job, const csi::Outcome<csi::Reply>& outcome) {
    executor_.post(lifetime_.guard([job, outcome] { job->finish(outcome); }));
  }

  template <class Request>
  void take_turns(const std::shared_ptr<Job>& job, Request request) {
    const std::vector<std::string> subjects = subjects_of(request);
    if (job->turns.size() == subjects.size()) return work(job, std::move(request));
    turns_.take(subjects[job->turns.size()], [this, job, request](Turns::Turn turn) {
      if (!job->done) return;
      job->turns.push_back(std::move(turn));
      take_turns(job, request);
    });
  }

  // Each type of call has a lane of workers to itself, so long copies delay no mount.
  template <class Request>
  void work(const std::shared_ptr<Job>& job, Request request) {
    auto blocking = [site = site_, request = std::move(request)]() -> csi::Outcome<csi::Reply> {
      recover(*site);
      const csi::Outcome<typename Request::Reply> outcome = answer(*site, request);
      if (!outcome) return outcome.failure();
      return csi::Reply(*outcome);
    };
    compute(executor_, std::move(blocking),
            lifetime_.guard([job](csi::Outcome<csi::Reply> outcome) { job->finish(std::move(outcome)); }));
  }

  Executor& executor_;
  std::shared_ptr<Site> site_;
  Turns turns_;
  Lifetime lifetime_;
};

}  // namespace

Status check_machine() {
  if (geteuid() != 0) return failure("the agent is not root");
  if (access(loop_control, R_OK | W_OK) != 0) return failure("cannot use {}: {}", loop_control, errno_text());
  // It only asks for a file system's context, which takes the right to mount.
  if (!Descriptor(fsopen("ext4", FSOPEN_CLOEXEC))) return failure("cannot mount ext4: {}", errno_text());
  if (const std::optional<std::string> tool = missing_tool()) return failure("{} is not installed", *tool);
  return {};
}

CsiInfo describe(const std::string& node_id) {
  return {.plugin_id = built_in_csi_plugin,
          .provider = "local.berth",
          .provider_version = std::string(berth_version()),
          .requires_controller_plugin = true,
          .requires_topologies = true,
          .expansion = CsiExpansion::online,
          .controller_info = CsiControllerInfo{.supports_create_delete = true,
                                               .supports_list_volumes = true,
                                               .supports_create_delete_snapshot = true,
                                               .supports_list_snapshots = true,
                                               .supports_clone = true,
                                               .supports_expand = true,
                                               .supports_condition = true,
                                               .supports_get = true,
                                               .supports_single_node_multi_writer = true},
          .node_info = CsiNodeInfo{.id = node_id,
                                   .accessible_topology = topology_of(node_id),
                                   .requires_node_stage_volume = true,
                                   .supports_stats = true,
                                   .supports_expand = true,
                                   .supports_condition = true,
                                   .supports_single_node_multi_writer = true}};
}

std::unique_ptr<csi::Plugin> make_plugin(Executor& executor, const std::string& directory,
                                         const std::string& node_id) {
  return std::make_unique<LocalPlugin>(executor, directory, node_id);
}

}  // namespace berth::local_plugin
