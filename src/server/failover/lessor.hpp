#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/agenda.hpp"
#include "server/sessions.hpp"
#include "server/slices.hpp"
#include "volumes/fence_rules.hpp"

namespace berth::server {

// Keeps the terms of the connected nodes' leases up to date, and tells the vouchers their duties.
class Lessor {
 public:
  Lessor(const Context& context, const Heartbeats& heartbeats, Sessions& sessions)
      : context_(context), heartbeats_(heartbeats), sessions_(sessions) {}

  void resume();
  // Until resume().
  void pause() { is_paused_ = true; }

  void observe(const store::ChangeSet& changes);
  void receive(const std::string& node_id, protocol::LeaseReport report);
  void note_connection(const std::string& node_id);

 private:
  // A node that has reported on its present link.
  struct Contact {
    protocol::LeaseReport report;
    std::string datacenter;
    std::vector<Peer> candidates;  // As it was last told.
  };

  void work_soon();
  bool step();
  void review_all_later();
  void review(const std::string& node_id);
  bool is_the_only_server(const Contact& contact) const;
  std::vector<volumes::Candidate> candidates_for(const Node& node, const NodeLease& lease) const;
  LeaseTerms wanted_terms(const Node& node, const NodeLease& lease, Contact& contact);
  void send_duties(const std::string& voucher_id);

  const Context& context_;
  const Heartbeats& heartbeats_;
  Sessions& sessions_;
  std::unordered_map<std::string, Contact> contacts_;
  std::map<std::pair<std::string, std::string>, const Contact*> line_;  // By datacenter and ID.
  Agenda to_review_;
  Agenda to_instruct_;
  bool is_paused_ = false;
  SlicedWork work_{context_.executor, [this] { return step(); }};
  std::optional<Subscription> sweep_;
  Lifetime lifetime_;
};

}  // namespace berth::server
