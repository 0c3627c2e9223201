#include "client/lease/peer_probes.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "client/lease/peers.hpp"
#include "protocol/vouching.hpp"

namespace berth::client {
namespace {

constexpr Duration peer_probe_timeout = 5s;
constexpr Duration peer_probe_interval = 30s;
constexpr Duration peer_probe_retry_pause = 2s;
// An agent that restarts stays a voucher.
constexpr int failures_of_unreachable_peer = 4;

}  // namespace

void PeerProbes::follow(const std::vector<Peer>& peers) {
  std::erase_if(probes_,
                [&](const auto& entry) { return std::ranges::count(peers, entry.second.peer) == 0; });
  for (const Peer& peer : peers) {
    const auto [probe, is_new] = probes_.try_emplace(peer.node_id, Probe{.peer = peer});
    if (is_new) send(probe->second);
  }
}

std::vector<std::string> PeerProbes::found(bool is_reachable) const {
  std::vector<std::string> ids;
  for (const auto& [id, probe] : probes_) {
    if (probe.is_reachable == is_reachable) ids.push_back(id);
  }
  return ids;
}

void PeerProbes::send(Probe& probe) {
  const std::string body = to_json(protocol::VouchRequest{.voucher_id = probe.peer.node_id});
  probe.next = dependencies_.peers->ask(
      probe.peer, {"PUT", std::string(protocol::vouch_path), {}, body}, peer_probe_timeout,
      [this, &probe](const Result<Response>& answer) { conclude(probe, answer); });
}

void PeerProbes::conclude(Probe& probe, const Result<Response>& answer) {
  const bool got_through = answer && answer->status == 200;
  probe.failures = got_through ? 0 : std::min(probe.failures + 1, failures_of_unreachable_peer);
  const bool is_sure = got_through || probe.failures == failures_of_unreachable_peer;
  const bool has_changed = is_sure && std::exchange(probe.is_reachable, got_through) != got_through;
  if (has_changed && !got_through) {
    log::warn("client: node {} at {} cannot vouch for this one: {}", quote(probe.peer.name),
              quote(probe.peer.address),
              answer ? fmt::format("it answers with status {}", answer->status) : answer.error().message);
  }
  const Duration pause = got_through ? peer_probe_interval : peer_probe_retry_pause * probe.failures;
  probe.next = dependencies_.executor.after(pause, [this, &probe] { send(probe); });
  if (has_changed) changed_();
}

}  // namespace berth::client
