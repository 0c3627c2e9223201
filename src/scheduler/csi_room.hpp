#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "scheduler/csi_needs.hpp"

namespace berth::scheduler {

// Which disks are on which nodes, by the stored claims and attachments and by the plan so far. It reads each
// node and each disk at most once, and only if a limit or an access mode makes it matter.
//
// `previous` is the allocation being replaced, or null.
class CsiRoom {
 public:
  using IsStopping = std::function<bool(const std::string& alloc_id)>;  // In the plan so far.

  CsiRoom(const store::State& state, IsStopping is_stopping)
      : state_(state), is_stopping_(std::move(is_stopping)) {}

  // For a node on which the needs let an allocation start.
  Objection to_adding(const CsiNeeds& needs, const Node& node, const Allocation* previous);

  void book(const CsiNeeds& needs, const Node& node);

  // The node on which the allocation could take over an attachment, or null.
  const Node* attached_node(const CsiNeeds& needs, const Allocation* previous) const;

 private:
  struct User {
    std::string alloc_id;  // Empty for one that is planned.
    const Node* node = nullptr;
  };

  std::set<std::string>& disks_on(const Node& node, const std::string& plugin_id);
  bool has_slots_for(const CsiNeeds& needs, const Node& node, const std::string& plugin_id);
  std::list<User>& users_of(const std::string& disk);
  const Node* node_in_use(const std::string& disk, const Allocation* previous);

  const store::State& state_;
  IsStopping is_stopping_;
  std::map<std::pair<const Node*, std::string>, std::set<std::string>> disks_;  // By node and plugin.
  std::map<std::string, std::list<User>> users_;  // By disk, those that hold it first.
};

}  // namespace berth::scheduler
