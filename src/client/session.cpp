#include "client/session.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/log.hpp"
#include "client/lease/lease_keeper.hpp"
#include "protocol/pacing.hpp"
#include "protocol/plugin_calls.hpp"

namespace berth::client {
namespace {

// "Pending" is mostly followed by "running" within this time, and one report then does for both.
constexpr Duration pending_report_delay = 100ms;
constexpr Duration refused_report_pause = 1s;

}  // namespace

Session::Session(Surroundings surroundings, LocalStore& store, Callbacks callbacks)
    : surroundings_(surroundings),
      store_(store),
      callbacks_(std::move(callbacks)),
      servers_(surroundings.settings.servers),
      patience_(protocol::least_patience) {}

void Session::start() {
  list_servers();
  is_started_ = true;
  if (servers_.empty()) return;
  // An agent that is also a server names that one, and its tasks should not depend on another machine.
  const size_t configured = surroundings_.settings.servers.size();
  server_index_ = surroundings_.dependencies.random.below(configured > 0 ? configured : servers_.size());
  dial();
}

void Session::suggest(const std::vector<std::string>& servers) {
  suggested_ = servers;
  list_servers();
}

void Session::list_servers() {
  std::vector<std::string> all = surroundings_.settings.servers;
  for (const auto* more : {&store_.identity().servers, &std::as_const(suggested_)}) {
    for (const std::string& server : *more) {
      if (std::ranges::find(all, server) == all.end()) all.push_back(server);
    }
  }
  if (all.empty() || all == servers_) return;
  const bool was_idle = std::exchange(servers_, std::move(all)).empty();
  server_index_ %= servers_.size();
  failures_ = 0;
  if (was_idle && is_started_) start();
}

void Session::report(protocol::AllocReport report) {
  const bool can_wait = report.client_status == ClientStatus::pending;
  outbox_.put(std::move(report));
  send_reports_after(can_wait ? pending_report_delay : 0s);
}

void Session::report(protocol::MountReport report) {
  const bool can_wait = report.status.step != MountStep::released;
  if (mount_outbox_.put(std::move(report))) send_reports_after(can_wait ? pending_report_delay : 0s);
}

void Session::send(const protocol::Message& message) {
  if (welcomed_) channel_->send(message);
}

Session::Asking Session::asking_now() const {
  const LeaseFiles* files = surroundings_.dependencies.lease_files;
  return {surroundings_.executor().now(), files != nullptr ? files->since_boot() : Duration()};
}

void Session::forward(Request request, std::shared_ptr<Responder> responder) {
  if (welcomed_) return channel_->forward(std::move(request), std::move(responder));
  // The server shows the node as ready before the node has heard that it is.
  if (channel_ && held_.has_room()) return held_.hold(std::move(request), std::move(responder));
  const std::string why = last_complaint_.empty() ? "" : ": " + last_complaint_;
  responder->send(
      error_response(make_error(ErrorKind::unavailable, "this node has no connection to a server{}", why)));
}

void Session::dial() {
  address_ = servers_[server_index_];
  dialing_ = surroundings_.dependencies.dialer.dial(address_, [this](Result<std::unique_ptr<Link>> link) {
    link ? greet(*std::move(link)) : drop(link.error().message);
  });
}

void Session::greet(std::unique_ptr<Link> link) {
  protocol::Channel::Callbacks callbacks{
      .received = [this](const protocol::Message& message) { receive(message); },
      .requested = std::bind_front(&Session::serve, this),
      .closed = [this](const Error& why) { drop(why.message); },
  };
  channel_ = std::make_unique<protocol::Channel>(std::move(link), std::move(callbacks));
  last_heard_ = asking_now();
  expect_answer();
  announce();
}

void Session::announce() {
  if (!channel_) return;
  const bool is_first = !welcomed_ && hellos_sent_.empty();
  hellos_sent_.push_back(asking_now());
  channel_->send(protocol::Hello{
      .region = surroundings_.settings.region,
      .cluster_id = store_.identity().cluster_id,
      .node = surroundings_.node,
      .keeps_leases = surroundings_.lease.is_enabled(),
      .holdings = is_first ? std::optional(callbacks_.holdings()) : std::nullopt,
  });
}

void Session::drop(const std::string& why) {
  // While nothing changes, each server is named once.
  const size_t count = servers_.size();
  std::string complaint = fmt::format("server {}: {}", address_, why);
  if (failures_ < count || (channel_ && complaint != last_complaint_))
    log::warn("client: {}; trying again", complaint);
  last_complaint_ = std::move(complaint);

  welcomed_ = false;
  channel_.reset();
  hellos_sent_.clear();
  heartbeat_timer_ = {};
  silence_timer_ = {};

  ++failures_;
  server_index_ = (server_index_ + 1) % count;
  const bool round_is_over = failures_ % count == 0;
  const Duration pause =
      round_is_over ? protocol::redial_pause(failures_ / count, surroundings_.dependencies.random) : 0s;
  dialing_ = surroundings_.executor().after(pause, [this] { dial(); });
  held_.release_to(std::bind_front(&Session::forward, this));
}

// A call may have waited while this agent stood still or its link was stalled. If the node has been marked
// down meanwhile, another controller has done the work, and this call would undo what has been done since.
void Session::serve(Request request, std::shared_ptr<Responder> responder) const {
  const Asking now = asking_now();
  const Duration silence =
      std::max<Duration>(now.at - last_heard_.at, now.since_boot - last_heard_.since_boot);
  if (request.target.starts_with(protocol::controller_call_path) &&
      silence > (welcomed_ ? ttl_ : protocol::least_patience)) {
    return responder->send(error_response(make_error(
        ErrorKind::conflict, "the controller's node has had no heartbeat answered for {} s", silence / 1s)));
  }
  surroundings_.dependencies.api(std::move(request), std::move(responder));
}

void Session::receive(const protocol::Message& message) {
  std::visit(
      [this](const auto& content) {
        if constexpr (requires { this->handle(content); }) this->handle(content);
      },
      message);
}

void Session::handle(const protocol::Welcome& welcome) {
  if (welcome.version > protocol::version) {
    return drop(fmt::format("it speaks protocol {}, and this agent {}; upgrade this agent", welcome.version,
                            protocol::version));
  }
  Identity identity = store_.identity();
  if (identity.cluster_id.empty()) {
    identity.cluster_id = welcome.cluster_id;
    store_.save_identity(std::move(identity));
  } else if (identity.cluster_id != welcome.cluster_id) {
    return drop(
        fmt::format("it serves cluster {}, but this node belongs to cluster {}; to move the node, stop "
                    "its agent and empty its data directory",
                    quote(welcome.cluster_id), quote(identity.cluster_id)));
  }

  schedule_heartbeat(welcome.heartbeat_ttl);
  ttl_ = welcome.heartbeat_ttl;
  cluster_has_acls_ = welcome.has_acls;
  if (std::exchange(welcomed_, true)) {
    if (const std::optional<Asking> hello = note_hello_answered()) callbacks_.renewed(hello->since_boot);
    return;
  }
  log::info("client: node {} is registered with server {}", short_id(surroundings_.node.id), address_);
  reports_paused_ = false;
  outbox_.repeat_if([](const protocol::AllocReport& report) { return !has_ended(report.client_status); });
  mount_outbox_.repeat_if([](const protocol::MountReport&) { return true; });
  send_reports();
  held_.release_to(std::bind_front(&Session::forward, this));
}

void Session::handle(const protocol::Servers& servers) {
  Identity identity = store_.identity();
  if (!welcomed_ || identity.servers == servers.addresses) return;
  identity.servers = servers.addresses;
  store_.save_identity(std::move(identity));
  list_servers();
}

void Session::handle(const protocol::Refusal& refusal) {
  drop("it refuses this node: " + refusal.reason);
}

void Session::handle(const protocol::HeartbeatAck& ack) {
  if (!welcomed_ || ack.sequence != heartbeat_sequence_) return;
  patience_ = protocol::least_patience;
  ttl_ = ack.heartbeat_ttl;
  last_heard_ = heartbeat_sent_;
  schedule_heartbeat(ack.heartbeat_ttl);
  callbacks_.answered(heartbeat_sent_.at, ack.heartbeat_ttl);
  if (!ack.withholds_lease) callbacks_.renewed(heartbeat_sent_.since_boot);
}

void Session::handle(const protocol::Duties& duties) const {
  if (welcomed_) callbacks_.instructed(duties);
}

void Session::handle(const protocol::Assignments& assignments) {
  if (!welcomed_) return;
  Identity identity = store_.identity();
  if (assignments.index < identity.assignments_index) {
    // What would follow builds on a complete list, so without that the connection is of no use.
    if (!assignments.complete) return;
    return drop(fmt::format("its state is at index {}, behind the {} that this node has seen",
                            assignments.index, identity.assignments_index));
  }
  failures_ = 0;
  last_complaint_.clear();
  if (assignments.index > identity.assignments_index) {
    identity.assignments_index = assignments.index;
    store_.save_identity(std::move(identity));
  }
  const std::optional<Asking> hello = assignments.complete ? note_hello_answered() : std::nullopt;
  if (assignments.complete) repeat_forgotten_ends(assignments);
  callbacks_.assigned(assignments);
  if (hello) callbacks_.renewed(hello->since_boot);
}

// A server that was restored from a snapshot lacks the ends that it has acknowledged since.
void Session::repeat_forgotten_ends(const protocol::Assignments& all) {
  for (const Ref<Allocation>& alloc : all.allocations) {
    if (alloc && !has_ended(*alloc) && outbox_.repeat(alloc->id)) send_reports_after(0s);
  }
}

// The first on a link counts only with the list that follows, which says what was given up meanwhile.
std::optional<Session::Asking> Session::note_hello_answered() {
  if (hellos_sent_.empty()) return std::nullopt;
  const Asking hello = hellos_sent_.front();
  hellos_sent_.pop_front();
  if (hello.at > last_heard_.at) last_heard_ = hello;
  callbacks_.answered(hello.at, ttl_);
  return hello;
}

void Session::handle(const protocol::ReportsAck& ack) {
  if (!welcomed_ || ack.sequence != reports_sequence_) return;
  if (ack.error.empty()) {
    outbox_.batch_delivered();
    mount_outbox_.batch_delivered();
    send_reports();
    return callbacks_.delivered();
  }
  log::warn("client: server {} could not store this node's reports: {}; trying again", address_, ack.error);
  outbox_.batch_lost();
  mount_outbox_.batch_lost();
  reports_due_.reset();
  send_reports_after(refused_report_pause);
  reports_paused_ = true;
}

void Session::schedule_heartbeat(Duration ttl) {
  silence_timer_ = {};
  heartbeat_timer_ = surroundings_.executor().after(protocol::heartbeat_interval(ttl), [this] {
    expect_answer();
    heartbeat_sent_ = asking_now();
    channel_->send(protocol::Heartbeat{++heartbeat_sequence_});
  });
}

void Session::expect_answer() {
  silence_timer_ = surroundings_.executor().after(patience_, [this] {
    const Duration waited = std::exchange(patience_, protocol::patience_after_silence(patience_));
    drop("no answer for " + format_duration(waited));
  });
}

void Session::send_reports_after(Duration delay) {
  const Instant due = surroundings_.executor().now() + delay;
  if (reports_paused_ || (reports_due_ && *reports_due_ <= due)) return;
  reports_due_ = due;
  reports_timer_ = surroundings_.executor().after(delay, [this] {
    reports_due_.reset();
    reports_paused_ = false;
    send_reports();
  });
}

void Session::send_reports() {
  if (!welcomed_ || outbox_.awaits_answer() || mount_outbox_.awaits_answer()) return;
  protocol::Reports batch{.allocations = outbox_.take_batch(), .mounts = mount_outbox_.take_batch()};
  if (batch.allocations.empty() && batch.mounts.empty()) return;
  batch.sequence = ++reports_sequence_;
  channel_->send(std::move(batch));
}

}  // namespace berth::client
