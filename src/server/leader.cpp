#include "server/leader.hpp"

#include "base/log.hpp"
#include "server/attacher.hpp"
#include "server/attachment_audit.hpp"
#include "server/deployment_watcher.hpp"
#include "server/drainer.hpp"
#include "server/edit.hpp"
#include "server/evaluator.hpp"
#include "server/failover/coverage.hpp"
#include "server/launches/gatekeeper.hpp"
#include "server/launches/periodic_launcher.hpp"
#include "server/node_pools.hpp"
#include "server/recovery/roll_call.hpp"
#include "server/scheduler_config.hpp"
#include "server/secrets/identity_signer.hpp"

namespace berth::server {
namespace {

// So that a full disk is not met with a busy loop.
constexpr Duration pause_after_rollback = 1s;

// Stores what every cluster has, in a new one or in one from before it existed.
void lay_foundations(const Context& context) {
  Edit edit(context);
  if (context.state().table<store::Cluster>().size() == 0) {
    edit.put(store::Cluster{.id = edit.new_id(), .scrubbed = true});
    edit.put(Namespace{.name = std::string(default_namespace), .description = "Default shared namespace"});
  }
  seed_scheduler_config(edit);
  open_missing_pools(edit);
  edit.commit();
}

}  // namespace

// They follow the state change by change, so after a rollback they are simply made anew from it.
struct Leader::Controllers {
  Controllers(const Context& context, ControllerCalls& calls)
      : evaluator(context),
        deployments(context),
        launcher(context),
        gatekeeper(context),
        attacher(context, calls),
        audit(context, calls),
        drainer(context),
        roll_call(context) {}

  Evaluator evaluator;
  DeploymentWatcher deployments;
  PeriodicLauncher launcher;
  Gatekeeper gatekeeper;
  Attacher attacher;
  AttachmentAudit audit;
  Drainer drainer;
  RollCall roll_call;
};

Leader::Leader(const Context& context, Storage* storage, Handler node_requests)
    : context(context),
      keyring(context, storage),
      lock_timers(context),
      heartbeats(context, [this](const std::string& node_id) { sessions.disconnect(node_id); }),
      sessions(context, heartbeats, signing_identities(context, keyring, std::move(node_requests))),
      controller_calls(context, {.is_connected = std::bind_front(&Sessions::is_connected, &sessions),
                                 .forward = std::bind_front(&Sessions::forward, &sessions)}),
      volumes(context, std::bind_front(&Sessions::forward, &sessions)),
      provisioner(context, controller_calls),
      collector(context) {
  sessions.on_connection([this](const std::string& node_id) {
    controller_calls.note_connection(node_id);
    lessor.note_connection(node_id);
  });
  sessions.on_lease_news(
      {std::bind_front(&Lessor::receive, &lessor), std::bind_front(&Fencer::receive, &fencer)});
}

Leader::~Leader() = default;

void Leader::resume() {
  lay_foundations(context);
  // It may have died with the last leader. If it lives, its own server finds this one for it at once.
  heartbeats.expect_ready_nodes([this](const Node& node) {
    return sessions.has_other_servers() &&
           is_covered_beside_server(context.state(), node, sessions.servers());
  });
  controllers_ = std::make_unique<Controllers>(context, controller_calls);
  volumes.resume();
  provisioner.resume();
  keyring.resume();
  lock_timers.resume();
  lessor.resume();
  fencer.resume();
}

void Leader::observe(const store::ChangeSet& changes) {
  sessions.prepare(changes);
  controller_calls.observe(changes);
  lock_timers.observe(changes);
  if (!controllers_) return;
  keyring.observe(changes);
  provisioner.observe(changes);
  lessor.observe(changes);
  fencer.observe(changes);
  controllers_->evaluator.observe(changes);
  controllers_->deployments.observe(changes);
  controllers_->launcher.observe(changes);
  controllers_->gatekeeper.observe(changes);
  controllers_->attacher.observe(changes);
  controllers_->audit.observe(changes);
  controllers_->drainer.observe(changes);
}

void Leader::recover(const Error& why) {
  log::error("{}", why.message);
  collector.fail_sweeps(why);
  // If they are already paused, further failures must not keep putting off their return.
  if (!controllers_) return;
  controllers_.reset();
  lessor.pause();
  fencer.pause();
  retry_ = context.executor.after(pause_after_rollback, [this] { resume(); });
}

}  // namespace berth::server
