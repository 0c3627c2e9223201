#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/job.hpp"
#include "model/node.hpp"
#include "scheduler/matcher.hpp"

// Where a group may run, whatever room there is.
namespace berth::scheduler {

struct VolumeSlot;

// Why a node will not do, as PlacementMetrics words it. Nothing if it will.
using Objection = std::optional<std::string_view>;

bool in_pool(const Job& job, const Node& node);
// In the job's pool, and in one of its datacenters.
bool in_scope(const Job& job, const Node& node);

// The addresses of the host network that a port asks for.
std::vector<const NodeNetwork*> addresses_for(const Port& port, const Job& job, const Node& node);

// What one group asks of any node in its job's scope.
class Feasibility {
 public:
  // Without a slot, per_alloc volumes and claims are left out of account.
  Feasibility(const Job& job, const TaskGroup& group, const VolumeSlot* slot = nullptr);

  Objection to_starting_on(const Node& node) const;

  // What already runs is bound by constraints alone: a driver's hiccup is no reason to stop it.
  Objection to_staying_on(const Node& node) const;

 private:
  struct Requirement {
    std::string objection;
    std::function<bool(const Node&)> is_met;
  };

  static Objection first_unmet(const std::vector<Requirement>& requirements, const Node& node);
  void require_constraints(const List<Constraint>& constraints, const Job& job);
  void require_consul(const TaskGroup& group);
  void require_supplies(const Task& task);
  void require_driver(const std::string& driver);
  void require_node_variables(const Task& task, const Job& job);
  void require_signal(std::string_view signal);
  void require_volume(const VolumeRequest& request, const Job& job, const VolumeSlot* slot);
  void require_mode(const std::string& mode);
  void require_host_networks(const List<NetworkResource>& networks, const Job& job);

  std::vector<Requirement> constraints_;
  std::vector<Requirement> abilities_;
};

// A job's distinct_hosts and distinct_property constraints, which depend on where its allocations are.
class Distinctness {
 public:
  explicit Distinctness(const Job& job);

  bool empty() const { return rules_.empty(); }

  // Notes that allocations of a group have come to a node or, if negative, have left it.
  void count(const Node& node, std::string_view group, int allocations);

  // To one more allocation of the group on that node.
  Objection to_adding(const Node& node, std::string_view group) const;

 private:
  struct Rule {
    std::optional<std::string_view> group;  // Unset for the whole job.
    Target property;
    int64_t limit = 1;
    std::string when_full;
    std::string when_missing;
    std::unordered_map<std::string_view, int> users;  // By value.

    bool covers(std::string_view name) const { return !group || group == name; }
  };

  void add_rules(const List<Constraint>& constraints, std::optional<std::string_view> group, const Job& job);

  std::vector<Rule> rules_;
};

}  // namespace berth::scheduler
