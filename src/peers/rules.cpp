#include "peers/rules.hpp"

#include <algorithm>
#include <tuple>

namespace berth::peers {
namespace {

constexpr Duration patience_with_voter = 10s;
// etcd takes one learner at a time, so a dead one keeps every newcomer out.
constexpr Duration patience_with_learner = 30s;

bool holds_state(const Card& card) {
  return card.has_database || !card.cluster.empty();
}

bool could_found(const Card& card) {
  return card.has_database || card.expect > 1;
}

Error waiting(std::string reason) {
  return {ErrorKind::unavailable, std::move(reason)};
}

int living_voters(const std::vector<Voter>& all) {
  return static_cast<int>(std::ranges::count_if(
      all, [](const Voter& one) { return one.has_majority && !one.member.is_learner; }));
}

}  // namespace

Status check_compatible(const Card& own, const Card& other) {
  const std::string name = quote(other.name);
  if (other.region != own.region) {
    return invalid("server {} is in region {}, and {} in {}", name, quote(other.region), quote(own.name),
                   quote(own.region));
  }
  if (other.has_external_etcd != own.has_external_etcd) {
    return invalid("only one of the servers {} and {} has server.etcd.endpoints", name, quote(own.name));
  }
  if (holds_state(own) && holds_state(other) && (own.cluster.empty() || own.cluster != other.cluster)) {
    return invalid(
        "the servers {} and {} hold the states of different clusters; to join them, empty the server "
        "directory of one",
        name, quote(own.name));
  }
  return {};
}

Status check_newcomer(const Card& own, const Card& newcomer) {
  if (!own.has_acls || newcomer.has_acls) return {};
  return invalid("server {} has acl.enabled, and {} does not", quote(own.name), quote(newcomer.name));
}

std::string choose_founder(const Card& own, const std::vector<Peer>& peers) {
  const auto rank = [](const Card& card) { return std::tuple(!card.has_database, card.id); };
  const Card* best = could_found(own) ? &own : nullptr;
  for (const Peer& peer : peers) {
    // A cluster that is merely out of reach must not get a rival.
    if (!peer.card.cluster.empty()) return "";
    const bool counts = peer.card.has_database || (peer.is_alive && could_found(peer.card));
    if (counts && (best == nullptr || rank(peer.card) < rank(*best))) best = &peer.card;
  }
  return best != nullptr ? best->id : "";
}

Result<int> size_to_found(const Card& own, const std::vector<Peer>& peers) {
  int size = std::max(own.expect, 2);
  std::string whose;
  int present = 1;
  bool all_agree = own.backs == own.id;
  for (const Peer& peer : peers) {
    if (!peer.card.cluster.empty())
      return waiting(fmt::format("waiting to be admitted to the cluster of {}", quote(peer.card.name)));
    if (!peer.is_alive) continue;
    for (const Status& fits : {check_newcomer(own, peer.card), check_newcomer(peer.card, own)}) {
      if (!fits) return fits.error();
    }
    if (peer.card.expect > size)
      whose = fmt::format(", as the bootstrap_expect of {} has it", quote(peer.card.name));
    size = std::max(size, peer.card.expect);
    ++present;
    all_agree = all_agree && peer.card.backs == own.id;
  }
  if (own.backs.empty()) return waiting("waiting to meet a server of the cluster");
  if (present < size)
    return waiting(fmt::format("{} of the {} expected servers have met{}", present, size, whose));
  if (!all_agree) return waiting("the servers are founding the cluster");
  return size;
}

std::vector<Voter> voters_of(const std::vector<replication::Member>& members, const Card& own,
                             const std::vector<Peer>& peers, Duration unknown_for) {
  std::vector<Voter> all;
  for (const replication::Member& member : members) {
    Voter& voter = all.emplace_back(Voter{member, member.server_id == own.id, unknown_for});
    const auto peer = std::ranges::find(peers, member.server_id, [](const Peer& one) { return one.card.id; });
    if (peer == peers.end()) continue;
    voter.is_alive = peer->is_alive;
    voter.has_majority = peer->is_alive && peer->card.has_majority;
    voter.silence = peer->silence;
    voter.is_supplanted = !peer->is_alive && std::ranges::any_of(peers, [&](const Peer& other) {
      return other.is_alive && other.card.address == peer->card.address;
    });
  }
  return all;
}

Status check_removal(const std::vector<Voter>& all, const std::string& server_id) {
  std::vector<Voter> rest = all;
  std::erase_if(rest, [&](const Voter& one) { return one.member.server_id == server_id; });
  const auto voters = std::ranges::count(rest, false, [](const Voter& one) { return one.member.is_learner; });
  if (voters == 0) return make_error(ErrorKind::conflict, "it is the cluster's last server");
  if (living_voters(rest) > voters / 2) return {};
  return make_error(
      ErrorKind::conflict,
      "only {} of the other {} would be working, which is no majority; remove the failed ones first",
      living_voters(rest), count_of(voters, "server"));
}

std::optional<Appointment> next_appointment(const std::vector<Voter>& all, std::optional<int> enough) {
  using enum Appointment::Kind;
  // Removals come first: with a dead voter still counted, one more raises the majority and adds no safety.
  for (const Voter& one : all) {
    if (one.is_alive || !check_removal(all, one.member.server_id)) continue;
    if (one.is_supplanted) return Appointment{remove, one.member, "another server has taken its address"};
    if (one.member.is_learner && one.silence >= patience_with_learner)
      return Appointment{remove, one.member, "it fell silent before it got its vote"};
    if (!one.member.is_learner && enough && living_voters(all) >= *enough &&
        one.silence >= patience_with_voter)
      return Appointment{remove, one.member, "it is silent, and enough others are alive"};
  }
  for (const Voter& one : all) {
    if (one.is_alive && one.member.is_learner) return Appointment{promote, one.member};
  }
  return std::nullopt;
}

std::string with_serf_port(const std::string& address) {
  constexpr int default_port = 4648;
  const auto colons = std::ranges::count(address, ':');
  if (colons > 1 && !address.starts_with('[')) return fmt::format("[{}]:{}", address, default_port);
  return colons == 0 || address.ends_with(']') ? fmt::format("{}:{}", address, default_port) : address;
}

}  // namespace berth::peers
