#include "server/server.hpp"

#include "server/access/callers.hpp"
#include "server/catalog.hpp"
#include "server/event_log.hpp"
#include "server/leader.hpp"

namespace berth::server {

struct Server::Parts {
  Parts(Settings chosen, Executor& executor, Random& random, Storage& storage, const Ref<Crypto>& crypto,
        Handler node_requests)
      : settings(std::move(chosen)),
        own_storage(&storage),
        node_requests(std::move(node_requests)),
        store(executor, storage, crypto,
              {.changed = std::bind_front(&Parts::observe, this),
               .durable = std::bind_front(&Parts::publish, this),
               .rolled_back = [this](const Error& why) { leading().recover(why); },
               .adopted = std::bind_front(&Parts::begin_anew, this)}),
        context{settings, executor, random, store, crypto},
        events(settings.events.buffer_size) {}

  Leader& leading() const {
    BERTH_ASSERT(leader != nullptr);
    return *leader;
  }

  void begin_term(const std::string& predecessor = "") {
    leader = std::make_unique<Leader>(context, own_storage, node_requests);
    leader->sessions.announce_servers(servers);
    leader->resume(predecessor);
  }

  void observe(const store::ChangeSet& changes) const {
    if (leader) leader->observe(changes);
  }

  // Nodes come last, so that a service has left the catalogue before its task is told to stop.
  void publish(const store::ChangeSet& changes) {
    const store::Changes<ServiceRegistration> services = catalog.follow(changes);
    if (settings.events.enabled) events.append(events_of(changes, services));
    if (leader) leader->sessions.publish(changes);
  }

  void begin_anew(const store::ChangeSet& changes) {
    catalog.follow(changes);
    events.begin_after(changes.index());
  }

  Settings settings;
  Storage* own_storage;  // Null once the state is shared.
  Handler node_requests;
  store::Store store;
  Context context;
  Callers callers{context};
  Catalog catalog;
  EventLog events;
  std::vector<std::string> servers;
  std::unique_ptr<Leader> leader;
};

Response not_leading() {
  Response response = error_response({ErrorKind::unavailable, "this server is not the leader"});
  response.headers[std::string(not_leading_header)] = "true";
  return response;
}

Server::Server(Settings settings, Executor& executor, Random& random, Storage& storage, Ref<Crypto> crypto,
               Handler node_requests)
    : parts_(std::make_unique<Parts>(std::move(settings), executor, random, storage, crypto,
                                     std::move(node_requests))) {}

Server::~Server() = default;

Status Server::start() {
  if (Status loaded = parts_->store.load(); !loaded) return loaded;
  parts_->catalog.load(parts_->store.state(), parts_->store.index());
  parts_->events.begin_after(parts_->store.index());
  parts_->begin_term();
  return {};
}

void Server::stand_down(const Error& why) {
  parts_->leader.reset();
  parts_->own_storage = nullptr;
  parts_->store.stand_down(why);
}

void Server::lead(SharedLog& log, const std::string& predecessor) {
  parts_->store.lead(log);
  parts_->begin_term(predecessor);
}

bool Server::is_leading() const {
  return parts_->leader != nullptr;
}

void Server::interrupt(const std::function<void()>& change) {
  BERTH_ASSERT(is_leading());
  parts_->leader.reset();
  change();
  parts_->begin_term();
}

void Server::announce_servers(std::vector<std::string> addresses) {
  if (addresses == parts_->servers) return;
  parts_->servers = std::move(addresses);
  if (is_leading()) parts_->leader->sessions.announce_servers(parts_->servers);
}

void Server::accept(std::unique_ptr<Link> link) {
  parts_->leading().sessions.accept(std::move(link));
}

void Server::forward(const std::string& node_id, Request request, std::shared_ptr<Responder> responder) {
  if (!is_leading()) return responder->send(not_leading());
  parts_->leader->sessions.forward(node_id, std::move(request), std::move(responder));
}

void Server::collect_garbage(std::function<void(Status)> done) {
  parts_->leading().collector.collect_all(std::move(done));
}

bool Server::is_connected(const std::string& node_id) const {
  return is_leading() && parts_->leader->sessions.is_connected(node_id);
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
  return parts_->leading().volumes;
}

ControllerCalls& Server::controller_calls() {
  return parts_->leading().controller_calls;
}

Provisioner& Server::provisioner() {
  return parts_->leading().provisioner;
}

Keyring& Server::keyring() {
  return parts_->leading().keyring;
}

LockTimers& Server::lock_timers() {
  return parts_->leading().lock_timers;
}

const Context& Server::context() const {
  return parts_->context;
}

}  // namespace berth::server
