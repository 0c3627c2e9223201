#include "client/mount_steps.hpp"

#include <memory>

#include "client/volume_interiors.hpp"

namespace berth::client {
namespace {

using volumes::NodeAction;

// A first stage may format or check a large file system.
constexpr Duration call_deadline = 2min;
constexpr Duration stats_deadline = 5s;

class Performance : public std::enable_shared_from_this<Performance> {
 public:
  Performance(StepOrder order, const Dependencies& dependencies, std::function<void(StepResult)> done)
      : order_(std::move(order)),
        points_(*dependencies.mount_points),
        interiors_(dependencies.volume_interiors),
        done_(std::move(done)),
        staging_(staging_directory(order_.attachment_id)),
        target_(target_directory(order_.step.claim_id)),
        plugin_(order_.plugin.value_or(NodePlugin())) {}

  void begin() {
    switch (order_.step.action) {
      case NodeAction::examine:
        return examine(&Performance::ask_for_stats);
      case NodeAction::stage:
        return make(staging_ + std::string(mount_leaf), &Performance::stage);
      case NodeAction::publish:
        return make(target_,
                    order_.needs_staging_mount ? &Performance::check_staging : &Performance::publish);
      case NodeAction::expand:
        return expand();
      case NodeAction::unpublish:
        return release_subdirectories();
      case NodeAction::unstage:
        return undo(csi::NodeUnstageVolume{order_.external_id, seen_by_plugin(staging_)}, staging_);
    }
  }

 private:
  using Next = void (Performance::*)();

  std::string seen_by_plugin(const std::string& directory) const {
    return fmt::format("{}/{}{}", plugin_.volumes_dir, directory, mount_leaf);
  }

  std::string staging_path() const {
    return plugin_.info.requires_node_stage_volume ? seen_by_plugin(staging_) : "";
  }

  csi::Capability capability() const {
    return csi::capability_for(order_.grant.capability, order_.grant.mount_options,
                               plugin_.info.supports_single_node_multi_writer);
  }

  void finish() { done_(std::move(result_)); }

  void fail(csi::Reach reach, std::string error) {
    result_.failure = csi::Failure{csi::Code::internal, error, reach};
    result_.error = std::move(error);
    finish();
  }

  void make(const std::string& directory, Next next) {
    points_.make(order_.host_dir + "/" + directory,
                 [this, self = shared_from_this(), next](const Status& made) {
                   made ? (this->*next)() : fail(csi::Reach::not_sent, made.error().message);
                 });
  }

  std::string seen_by_node(const std::string& directory) const {
    return fmt::format("{}/{}{}", order_.host_dir, directory, mount_leaf);
  }

  void examine(Next next) {
    points_.examine(seen_by_node(target_), [this, self = shared_from_this(), next](MountFinding finding) {
      result_.finding = std::move(finding);
      (this->*next)();
    });
  }

  template <class Request>
  void call(Request request, Next next) {
    csi::ask(*plugin_.calls, std::move(request), call_deadline,
             [this, self = shared_from_this(), next](const auto& outcome) {
               if (outcome) return (this->*next)();
               result_.failure = outcome.failure();
               result_.error = csi::describe(Request::rpc, outcome.failure());
               const bool was_refused =
                   order_.step.action != NodeAction::expand && csi::is_definite(outcome.failure());
               was_refused ? look_for_dead_mount(staging_) : finish();
             });
  }

  // A plugin may refuse for ever to mount from or onto what died with its predecessor.
  void look_for_dead_mount(const std::string& directory) {
    points_.examine(seen_by_node(directory),
                    [this, self = shared_from_this(), directory](MountFinding finding) {
                      if (finding.state == MountFinding::State::dead) result_.finding = std::move(finding);
                      result_.finding || directory == target_ ? finish() : look_for_dead_mount(target_);
                    });
  }

  void stage() {
    const CsiGrant& grant = order_.grant;
    call(csi::NodeStageVolume{order_.external_id, grant.publish_context, staging_path(), capability(),
                              grant.secrets, grant.context},
         &Performance::note_staging);
  }

  void examine_staging(std::function<void(bool is_bare)> next) {
    points_.examine(seen_by_node(staging_),
                    [self = shared_from_this(), next = std::move(next)](const MountFinding& finding) {
                      next(finding.state == MountFinding::State::bare);
                    });
  }

  void note_staging() {
    examine_staging([this](bool is_bare) {
      result_.is_staged_by_mount = !is_bare;
      finish();
    });
  }

  // Most plugins would bind the bare directory, and the task would write to the node's own disk.
  void check_staging() {
    examine_staging([this](bool is_bare) {
      if (!is_bare) return publish();
      result_.error = "the staging mount has vanished, so the plugin is asked to make it again";
      result_.failure = csi::Failure{csi::Code::failed_precondition, result_.error, csi::Reach::not_sent};
      finish();
    });
  }

  void publish() {
    const CsiGrant& grant = order_.grant;
    call(csi::NodePublishVolume{order_.external_id, grant.publish_context, staging_path(),
                                seen_by_plugin(target_), capability(), grant.read_only, grant.secrets,
                                grant.context},
         &Performance::look_for_mount);
  }

  void look_for_mount() { examine(&Performance::confirm_mount); }

  void confirm_mount() {
    const MountFinding finding = result_.finding.value_or(MountFinding());
    if (finding.state == MountFinding::State::mounted) return finish();
    const std::string problem = finding.state == MountFinding::State::bare
                                    ? "the node sees no mount; the plugin must mount in its "
                                      "stage_publish_base_dir, with shared propagation"
                                    : finding.problem;
    fail(csi::Reach::answered,
         fmt::format("{} reported success, but {}", csi::NodePublishVolume::rpc, problem));
  }

  void expand() {
    call(csi::NodeExpandVolume{order_.external_id,
                               seen_by_plugin(target_),
                               {.required_bytes = order_.grant.expand_to},
                               staging_path(),
                               capability(),
                               order_.grant.secrets},
         &Performance::finish);
  }

  // Each is a mount of the disk that the plugin knows nothing of.
  void release_subdirectories() {
    if (interiors_ == nullptr) return unpublish();
    interiors_->release_volume(order_.publication.alloc_id, order_.publication.request,
                               [this, self = shared_from_this()](const Status& released) {
                                 released ? unpublish()
                                          : fail(csi::Reach::not_sent, released.error().message);
                               });
  }

  void unpublish() { undo(csi::NodeUnpublishVolume{order_.external_id, seen_by_plugin(target_)}, target_); }

  // A volume that the plugin does not know is released too, if nothing is mounted.
  template <class Request>
  void undo(Request request, const std::string& directory) {
    const auto answered = [this, self = shared_from_this(),
                           directory](const csi::Outcome<csi::Nothing>& outcome) {
      const std::string said = outcome ? fmt::format("{} reported success", Request::rpc)
                                       : csi::describe(Request::rpc, outcome.failure());
      if (!outcome && outcome.failure().code != csi::Code::not_found) {
        result_ = {.failure = outcome.failure(), .error = said};
        return finish();
      }
      points_.clear(order_.host_dir + "/" + directory, [this, self, said](const Status& cleared) {
        cleared ? finish()
                : fail(csi::Reach::answered, fmt::format("{}, but {}", said, cleared.error().message));
      });
    };
    csi::ask(*plugin_.calls, std::move(request), call_deadline, answered);
  }

  void ask_for_stats() {
    const bool is_mounted = result_.finding && result_.finding->state == MountFinding::State::mounted;
    if (!is_mounted || !plugin_.info.supports_stats) return finish();
    csi::ask(*plugin_.calls,
             csi::NodeGetVolumeStats{order_.external_id, seen_by_plugin(target_), staging_path()},
             stats_deadline, [this, self = shared_from_this()](const csi::Outcome<csi::VolumeStats>& stats) {
               if (stats && stats->usage && result_.finding) result_.finding->usage = stats->usage;
               if (stats && plugin_.info.supports_condition) result_.ailment = stats->ailment;
               finish();
             });
  }

  StepOrder order_;
  MountPoints& points_;
  VolumeInteriors* interiors_;
  std::function<void(StepResult)> done_;
  std::string staging_;
  std::string target_;
  NodePlugin plugin_;
  StepResult result_;
};

}  // namespace

std::string staging_directory(const std::string& attachment_id) {
  return "staging/" + attachment_id;
}

std::string target_directory(const std::string& claim_id) {
  return "per-alloc/" + claim_id;
}

void perform(StepOrder order, const Dependencies& dependencies, std::function<void(StepResult)> done) {
  std::make_shared<Performance>(std::move(order), dependencies, std::move(done))->begin();
}

}  // namespace berth::client
