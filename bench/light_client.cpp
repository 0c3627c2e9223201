#include "light_client.hpp"

#include <algorithm>

#include "made_up_node.hpp"
#include "protocol/codec.hpp"
#include "protocol/pacing.hpp"

namespace berth::bench {

// The little of an Assignments that is read here, since the fleet shares its cores with the server.
struct AssignedTask {};
BOOST_DESCRIBE_STRUCT(AssignedTask, (), ())

struct AssignedResources {
  Map<AssignedTask> tasks;
};
BOOST_DESCRIBE_STRUCT(AssignedResources, (), (tasks))

struct AssignedAllocation {
  std::string id;
  std::string deployment_id;
  DesiredStatus desired_status = DesiredStatus::run;
  AssignedResources allocated_resources;
};
BOOST_DESCRIBE_STRUCT(AssignedAllocation, (), (id, deployment_id, desired_status, allocated_resources))

struct Assigned {
  static constexpr std::string_view name = protocol::Assignments::name;
  bool complete = false;
  std::vector<AssignedAllocation> allocations;
};
BOOST_DESCRIBE_STRUCT(Assigned, (), (complete, allocations))

namespace {

TaskState made_up_state(Timestamp started_at, bool is_stopped) {
  TaskState task{.state = is_stopped ? TaskPhase::dead : TaskPhase::running, .started_at = started_at};
  task.events = {{.type = "Received", .time = started_at, .display_message = "Task received by client"},
                 {.type = "Task Setup", .time = started_at, .display_message = "Building Task Directory"},
                 {.type = "Started", .time = started_at, .display_message = "Task started by client"}};
  if (is_stopped) task.finished_at = started_at;
  return task;
}

}  // namespace

LightClient::LightClient(Fleet& fleet, int number)
    : fleet_(fleet),
      number_(number),
      dials_(static_cast<size_t>(number)),
      patience_(protocol::least_patience) {
  dial();
}

void LightClient::dial() {
  const std::string& server = fleet_.servers[dials_++ % fleet_.servers.size()];
  dialing_ = fleet_.dialer.dial(
      server, [this](Result<std::unique_ptr<Link>> link) { link ? greet(*std::move(link)) : drop(); });
}

void LightClient::greet(std::unique_ptr<Link> link) {
  link_ = std::move(link);
  link_->start({.received =
                    [this](const std::string& text) {
                      const Status taken = receive(text);
                      if (taken) return;
                      fmt::print(stderr, "node {}: {}\n", number_, taken.error().message);
                      drop();
                    },
                .closed = [this](const Error&) { drop(); }});
  expect_answer();
  link_->send(protocol::encode(
      protocol::Hello{.region = "global", .node = made_up_node(number_), .holdings = protocol::Holdings()}));
}

void LightClient::drop() {
  if (std::exchange(is_connected_, false)) {
    --fleet_.counts.connected;
    ++fleet_.counts.links_lost;
  }
  link_.reset();
  heartbeat_timer_ = {};
  silence_timer_ = {};
  const Duration pause = protocol::redial_pause(++failures_, fleet_.random);
  dialing_ = fleet_.executor.after(pause, [this] { dial(); });
}

void LightClient::expect_answer() {
  silence_timer_ = fleet_.executor.after(patience_, [this] {
    patience_ = protocol::patience_after_silence(patience_);
    drop();
  });
}

Status LightClient::receive(std::string_view text) {
  const Result<protocol::Frame> frame = protocol::split_frame(text);
  if (!frame) return frame.error();
  const auto take_as = [&]<class T>(std::type_identity<T>) -> Status {
    const Result<T> message = from_json<T>(frame->header);
    return message ? take(*message) : message.error();
  };
  if (frame->name == Assigned::name) return take_as(std::type_identity<Assigned>());
  if (frame->name == protocol::Welcome::name) return take_as(std::type_identity<protocol::Welcome>());
  if (frame->name == protocol::HeartbeatAck::name)
    return take_as(std::type_identity<protocol::HeartbeatAck>());
  if (frame->name == protocol::ReportsAck::name) return take_as(std::type_identity<protocol::ReportsAck>());
  if (frame->name == protocol::Refusal::name) return failure("refused: {}", frame->header);
  return {};
}

Status LightClient::take(const protocol::Welcome& welcome) {
  schedule_heartbeat(welcome.heartbeat_ttl);
  return {};
}

Status LightClient::take(const protocol::HeartbeatAck& ack) {
  patience_ = protocol::least_patience;
  Duration& slowest = fleet_.counts.slowest_heartbeat;
  slowest = std::max<Duration>(slowest, fleet_.executor.now() - heartbeat_sent_);
  schedule_heartbeat(ack.heartbeat_ttl);
  return {};
}

Status LightClient::take(const protocol::ReportsAck& ack) {
  if (!ack.error.empty()) return failure("its reports were not stored: {}", ack.error);
  fleet_.counts.unacknowledged -= std::ssize(in_flight_);
  in_flight_.clear();
  send_reports();
  return {};
}

Status LightClient::take(const Assigned& assigned) {
  if (assigned.complete) {
    is_connected_ = true;
    failures_ = 0;
    ++fleet_.counts.connected;
    fleet_.counts.unacknowledged -= std::ssize(unsent_) + std::ssize(in_flight_);
    unsent_.clear();
    in_flight_.clear();
  }
  for (const AssignedAllocation& alloc : assigned.allocations) {
    const auto [entry, is_new] = work_.try_emplace(alloc.id);
    Work& work = entry->second;
    if (is_new) {
      ++fleet_.counts.assigned;
      work.started_at = fleet_.executor.wall_time();
      for (const auto& [name, resources] : alloc.allocated_resources.tasks) {
        work.tasks.push_back(name);
      }
    }
    work.deployment_id = alloc.deployment_id;
    if (alloc.desired_status != DesiredStatus::run && !std::exchange(work.is_stopped, true))
      --fleet_.counts.assigned;
    owe_report(alloc.id);
  }
  send_reports();
  return {};
}

void LightClient::schedule_heartbeat(Duration ttl) {
  silence_timer_ = {};
  heartbeat_timer_ = fleet_.executor.after(protocol::heartbeat_interval(ttl), [this] {
    expect_answer();
    heartbeat_sent_ = fleet_.executor.now();
    link_->send(protocol::encode(protocol::Heartbeat{++sequence_}));
  });
}

void LightClient::owe_report(const std::string& alloc_id) {
  unsent_.push_back(alloc_id);
  ++fleet_.counts.unacknowledged;
}

void LightClient::send_reports() {
  if (unsent_.empty() || !in_flight_.empty()) return;
  in_flight_ = std::exchange(unsent_, {});
  protocol::Reports batch{.sequence = ++sequence_};
  for (const std::string& id : in_flight_) {
    const Work& work = work_.at(id);
    protocol::AllocReport& report = batch.allocations.emplace_back();
    report.id = id;
    report.client_status = work.is_stopped ? ClientStatus::complete : ClientStatus::running;
    report.deployment_id = work.deployment_id;
    if (!work.deployment_id.empty()) report.healthy = true;
    for (const std::string& task : work.tasks) {
      report.task_states[task] = made_up_state(work.started_at, work.is_stopped);
    }
  }
  link_->send(protocol::encode(std::move(batch)));
}

}  // namespace berth::bench
