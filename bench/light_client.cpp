#include "light_client.hpp"

#include <algorithm>

#include "made_up_controller.hpp"
#include "made_up_node.hpp"
#include "protocol/codec.hpp"
#include "protocol/pacing.hpp"

namespace berth::bench {

LightClient::LightClient(Fleet& fleet, int number)
    : fleet_(fleet),
      number_(number),
      dials_(static_cast<size_t>(number)),
      patience_(protocol::least_patience),
      work_(fleet.counts) {
  dial();
}

void LightClient::dial() {
  const std::string& server = fleet_.servers[dials_++ % fleet_.servers.size()];
  dialing_ = fleet_.dialer.dial(server, [this, &server](Result<std::unique_ptr<Link>> link) {
    if (link) return greet(*std::move(link));
    if (fleet_.failed_servers.insert(server).second)
      fmt::print(stderr, "{}: {}; trying again\n", server, link.error().message);
    drop();
  });
}

void LightClient::greet(std::unique_ptr<Link> link) {
  link_ = std::move(link);
  tunnel_ = std::make_shared<protocol::Tunnel>([this](std::string frame) { link_->send(std::move(frame)); },
                                               answer_as_controller);
  link_->start({.received =
                    [this](const std::string& text) {
                      const Status taken = receive(text);
                      if (taken) return;
                      fmt::print(stderr, "node {}: {}\n", number_, taken.error().message);
                      drop();
                    },
                .closed = [this](const Error&) { drop(); }});
  expect_answer();
  link_->send(protocol::encode(protocol::Hello{.region = "global",
                                               .node = made_up_node(number_),
                                               .keeps_leases = true,
                                               .holdings = protocol::Holdings()}));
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
  if (protocol::Tunnel::carries(*frame)) return tunnel_->receive(*frame);
  if (frame->name == protocol::Refusal::name) return failure("refused: {}", frame->header);
  using Heeded = boost::mp11::mp_list<Assigned, protocol::Welcome, protocol::HeartbeatAck,
                                      protocol::ReportsAck, protocol::Candidates, protocol::Duties>;
  Status taken;
  boost::mp11::mp_for_each<Heeded>([&]<class T>(const T&) {
    if (frame->name != T::name) return;
    const Result<T> message = from_json<T>(frame->header);
    taken = message ? take(*message) : message.error();
  });
  return taken;
}

Status LightClient::take(const protocol::Welcome& welcome) {
  schedule_heartbeat(welcome.heartbeat_ttl);
  work_.report_anew();
  send_reports();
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
  work_.note_acknowledged();
  send_reports();
  return {};
}

Status LightClient::take(const Assigned& assigned) {
  if (assigned.complete) {
    is_connected_ = true;
    failures_ = 0;
    ++fleet_.counts.connected;
  }
  if (assigned.lease) {
    lease_.accepted = assigned.lease->terms.serial;
    fleet_.counts.vouched_for -= is_vouched_for_ ? 1 : 0;
    is_vouched_for_ = !assigned.lease->terms.vouchers.empty();
    fleet_.counts.vouched_for += is_vouched_for_ ? 1 : 0;
  }
  if (assigned.complete || assigned.lease) link_->send(protocol::encode(lease_));
  work_.take(assigned, fleet_.executor.wall_time());
  send_reports();
  return {};
}

Status LightClient::take(const protocol::Candidates& candidates) {
  lease_.reachable.clear();
  for (const Peer& peer : candidates.peers) {
    lease_.reachable.push_back(peer.node_id);
  }
  link_->send(protocol::encode(lease_));
  return {};
}

// Nobody ever asks it to vouch, so it last did when it started.
Status LightClient::take(const protocol::Duties& duties) {
  protocol::DutiesAck ack{.index = duties.index};
  for (const std::string& ward : duties.revoked) {
    ack.silences[ward] = fleet_.executor.now() - fleet_.started;
  }
  link_->send(protocol::encode(std::move(ack)));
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

void LightClient::send_reports() {
  std::optional<protocol::Reports> reports = work_.next_reports();
  if (!reports) return;
  reports->sequence = ++sequence_;
  link_->send(protocol::encode(*std::move(reports)));
}

}  // namespace berth::bench
