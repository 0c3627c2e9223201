#include "server/server.hpp"

#include <optional>

#include "base/log.hpp"
#include "server/access/callers.hpp"
#include "server/attacher.hpp"
#include "server/attachment_audit.hpp"
#include "server/catalog.hpp"
#include "server/collector.hpp"
#include "server/controller_calls.hpp"
#include "server/deployment_watcher.hpp"
#include "server/drainer.hpp"
#include "server/edit.hpp"
#include "server/evaluator.hpp"
#include "server/event_log.hpp"
#include "server/heartbeats.hpp"
#include "server/launches/gatekeeper.hpp"
#include "server/launches/periodic_launcher.hpp"
#include "server/node_pools.hpp"
#include "server/provisioning/provisioner.hpp"
#include "server/scheduler_config.hpp"
#include "server/secrets/identity_signer.hpp"
#include "server/secrets/keyring.hpp"
#include "server/secrets/lock_timers.hpp"
#include "server/sessions.hpp"
#include "server/volume_operations.hpp"

namespace berth::server {
namespace {

// So that a full disk is not met with a busy loop.
constexpr Duration pause_after_rollback = 1s;

// They follow the state change by change, so after a rollback they are simply made anew from it.
struct Controllers {
  Controllers(const Context& context, ControllerCalls& calls)
      : evaluator(context),
        deployments(context),
        launcher(context),
        gatekeeper(context),
        attacher(context, calls),
        audit(context, calls),
        drainer(context) {}

  Evaluator evaluator;
  DeploymentWatcher deployments;
  PeriodicLauncher launcher;
  Gatekeeper gatekeeper;
  Attacher attacher;
  AttachmentAudit audit;
  Drainer drainer;
};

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

struct Server::Parts {
  Parts(Settings chosen, Executor& executor, Random& random, Storage& storage, const Ref<Crypto>& crypto,
        Handler node_requests)
      : settings(std::move(chosen)),
        store(executor, storage, crypto,
              {.changed = [this](const store::ChangeSet& changes) { observe(changes); },
               .durable = [this](const store::ChangeSet& changes) { publish(changes); },
               .rolled_back = [this](const Error& why) { recover(why); }}),
        context{settings, executor, random, store, crypto},
        keyring(context, storage),
        lock_timers(context),
        events(settings.events.buffer_size),
        heartbeats(context, [this](const std::string& node_id) { sessions.disconnect(node_id); }),
        sessions(context, heartbeats, signing_identities(context, keyring, std::move(node_requests))),
        controller_calls(context, {.is_connected = std::bind_front(&Sessions::is_connected, &sessions),
                                   .forward = std::bind_front(&Sessions::forward, &sessions)}),
        volumes(context, std::bind_front(&Sessions::forward, &sessions)),
        provisioner(context, controller_calls),
        collector(context) {
    sessions.on_connection(std::bind_front(&ControllerCalls::note_connection, &controller_calls));
  }

  void resume() {
    lay_foundations(context);
    heartbeats.expect_ready_nodes();
    controllers.emplace(context, controller_calls);
    volumes.resume();
    provisioner.resume();
    keyring.resume();
    lock_timers.resume();
  }

  void observe(const store::ChangeSet& changes) {
    sessions.prepare(changes);
    controller_calls.observe(changes);
    lock_timers.observe(changes);
    if (!controllers) return;
    keyring.observe(changes);
    provisioner.observe(changes);
    controllers->evaluator.observe(changes);
    controllers->deployments.observe(changes);
    controllers->launcher.observe(changes);
    controllers->gatekeeper.observe(changes);
    controllers->attacher.observe(changes);
    controllers->audit.observe(changes);
    controllers->drainer.observe(changes);
  }

  // Nodes come last, so that a service has left the catalogue before its task is told to stop.
  void publish(const store::ChangeSet& changes) {
    const store::Changes<ServiceRegistration> services = catalog.follow(changes);
    if (settings.events.enabled) events.append(events_of(changes, services));
    sessions.publish(changes);
  }

  void recover(const Error& why) {
    log::error("{}", why.message);
    collector.fail_sweeps(why);
    // If they are already paused, further failures must not keep putting off their return.
    if (!controllers) return;
    controllers.reset();
    retry = context.executor.after(pause_after_rollback, [this] { resume(); });
  }

  Settings settings;
  store::Store store;
  Context context;
  Keyring keyring;
  LockTimers lock_timers;
  Callers callers{context};
  Catalog catalog;
  EventLog events;
  Heartbeats heartbeats;
  Sessions sessions;
  ControllerCalls controller_calls;
  VolumeOperations volumes;
  Provisioner provisioner;
  Collector collector;
  std::optional<Controllers> controllers;
  Subscription retry;
};

Server::Server(Settings settings, Executor& executor, Random& random, Storage& storage, Ref<Crypto> crypto,
               Handler node_requests)
    : parts_(std::make_unique<Parts>(std::move(settings), executor, random, storage, crypto,
                                     std::move(node_requests))) {}

Server::~Server() = default;

Status Server::start() {
  if (Status loaded = parts_->store.load(); !loaded) return loaded;
  parts_->catalog.load(parts_->store.state(), parts_->store.index());
  parts_->events.begin_after(parts_->store.index());
  parts_->resume();
  return {};
}

void Server::accept(std::unique_ptr<Link> link) {
  parts_->sessions.accept(std::move(link));
}

void Server::forward(const std::string& node_id, Request request, std::shared_ptr<Responder> responder) {
  parts_->sessions.forward(node_id, std::move(request), std::move(responder));
}

void Server::collect_garbage(std::function<void(Status)> done) {
  parts_->collector.collect_all(std::move(done));
}

bool Server::is_connected(const std::string& node_id) const {
  return parts_->sessions.is_connected(node_id);
}

Callers& Server::callers() {
  return parts_->callers;
}

Catalog& Server::catalog() {
  return parts_->catalog;
}

EventLog& Server::events() {
  return parts_->events;
}

VolumeOperations& Server::volumes() {
  return parts_->volumes;
}

ControllerCalls& Server::controller_calls() {
  return parts_->controller_calls;
}

Provisioner& Server::provisioner() {
  return parts_->provisioner;
}

Keyring& Server::keyring() {
  return parts_->keyring;
}

LockTimers& Server::lock_timers() {
  return parts_->lock_timers;
}

const Context& Server::context() const {
  return parts_->context;
}

}  // namespace berth::server
