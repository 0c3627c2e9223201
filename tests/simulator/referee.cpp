#include "referee.hpp"

#include <algorithm>

#include "cluster.hpp"

namespace berth::sim {
namespace {

// Written from the CSI specification.
bool may_coexist(const User& one, const std::string& one_mode, const User& other,
                 const std::string& other_mode) {
  if (one_mode.starts_with("multi-node") && other_mode.starts_with("multi-node")) {
    const bool allows_many = one_mode == "multi-node-multi-writer" && other_mode == one_mode;
    return allows_many || !one.writes || !other.writes;
  }
  return one_mode == "single-node-multi-writer" && other_mode == one_mode && one.machine == other.machine;
}

// The memory and the ports of one machine.
class Room {
 public:
  Room(Chronicle& chronicle, std::string where) : chronicle_(chronicle), where_(std::move(where)) {}

  void take(const std::string& alloc_id, int64_t memory_mb, const List<PortMapping>& ports) {
    memory_mb_ += memory_mb;
    if (memory_mb_ > machine_memory_mb)
      chronicle_.violation("{} is over-committed: {} takes it to {} MB", where_, short_id(alloc_id),
                           memory_mb_);
    for (const PortMapping& port : ports) {
      if (const auto [holder, is_free] = holders_.emplace(port.value, alloc_id); !is_free) {
        chronicle_.violation("port {} of {} is given twice: to {} and {}", port.value, where_,
                             short_id(holder->second), short_id(alloc_id));
      }
    }
  }

 private:
  Chronicle& chronicle_;
  std::string where_;
  int64_t memory_mb_ = 0;
  std::map<int, std::string> holders_;
};

}  // namespace

Referee::Referee(Cluster& cluster) : cluster_(cluster) {
  cluster.provider.is_fenced = [this](const CallRecord& call) {
    return fenced_.contains({call.disk, call.machine});
  };
}

void Referee::allow_amnesia() {
  allows_amnesia_ = true;
  cluster_.provider.expects_detach_before_move = false;
}

void Referee::judge(const store::State* state, bool is_new_state) {
  const bool has_provider_acted =
      std::exchange(provider_changes_, cluster_.provider.changes) != cluster_.provider.changes;
  if (has_provider_acted || is_new_state) note_fences(state);
  if (!cluster_.chronicle.violations.empty()) return;

  bool has_client_acted = false;
  for (Machine& machine : cluster_.machines) {
    const bool has_acted = cluster_.timeline.running() == &machine.agent;
    has_client_acted = has_client_acted || has_acted;
    if (has_acted) check_room(machine);
    if (state != nullptr && !allows_amnesia_ && (has_acted || is_new_state))
      check_reported_ends(*state, machine);
  }
  if (has_client_acted || has_provider_acted) check_users();
  if (state == nullptr) return;
  if (is_new_state) check_placements(*state);
  if ((is_new_state || has_provider_acted) && !allows_amnesia_) check_attachments_are_known(*state);
}

void Referee::note_fences(const store::State* state) {
  Provider& provider = cluster_.provider;
  std::erase_if(fenced_, [&](const auto& pair) {
    // A stage that was under way before the fence may still land, until the disk is detached.
    if (provider.attached[pair.first].contains(pair.second)) return false;
    return std::ranges::none_of(provider.machines.at(pair.second)->table,
                                [&](const auto& mount) { return mount.second.disk == pair.first; });
  });
  if (state == nullptr) return;
  // The claims of a purged node go as soon as they are revoked.
  for (const auto& [id, attachment] : state->table<CsiAttachment>().rows()) {
    if (!state->find<Node>(attachment->node_id))
      fenced_.emplace(attachment->external_id.text, attachment->node_name);
  }
  const auto& claims = state->table<CsiClaim>().rows();
  const auto was_revoked = [this](const CsiClaim& claim) {
    const auto revoked = revoked_generations_.find(claim.id);
    return revoked != revoked_generations_.end() && claim.generation <= revoked->second;
  };
  for (const auto& [id, claim] : claims) {
    if (claim->step == ClaimStep::revoked) revoked_generations_[id] = claim->generation;
    if (was_revoked(*claim)) fenced_.emplace(claim->external_id.text, claim->node_name);
  }
  for (const auto& [id, claim] : claims) {
    // Until the node acts on a new grant, the only mount that it can have is the one that was fenced.
    if (holds_disk(*claim) && claim->mount.step != MountStep::none && !was_revoked(*claim))
      fenced_.erase({claim->external_id.text, claim->node_name});
  }
}

void Referee::check_users() {
  Provider& provider = cluster_.provider;
  const std::vector<User> all = cluster_.users();
  for (const User& one : all) {
    if (provider.attaches && !provider.attached[one.disk].contains(one.machine))
      cluster_.chronicle.violation("{} was pulled from under {} on {}", one.disk, one.job_id, one.machine);
    for (const User& other : all) {
      if (one.disk != other.disk || &one >= &other) continue;
      if (may_coexist(one, mode_of_job_.at(one.job_id), other, mode_of_job_.at(other.job_id))) continue;
      cluster_.chronicle.violation("{} has two users: {} on {} and {} on {}", one.disk, one.job_id,
                                   one.machine, other.job_id, other.machine);
    }
  }
}

void Referee::check_room(Machine& machine) {
  Room room(cluster_.chronicle, machine.name());
  for (const Machine::Task* task : machine.live_tasks()) {
    room.take(task->launch.origin.alloc_id, task->launch.limits.memory_mb, task->launch.network.group_ports);
  }
}

void Referee::check_placements(const store::State& state) {
  for (const auto& [id, node] : state.table<Node>().rows()) {
    Room room(cluster_.chronicle, "the plan for " + node->name);
    for (const Ref<Allocation>& alloc : state.allocations_by_node().of(id)) {
      const AllocatedResources& given = *alloc->allocated_resources;
      if (!is_terminal(*alloc)) room.take(alloc->id, given.peak_memory_mb, given.shared.ports);
    }
  }
}

// "Lost" says that the servers do not know.
void Referee::check_reported_ends(const store::State& state, Machine& machine) {
  for (const Machine::Task* task : machine.live_tasks()) {
    const Ref<Allocation> alloc = state.find<Allocation>(task->launch.origin.alloc_id);
    if (alloc && has_ended(*alloc) && alloc->client_status != ClientStatus::lost) {
      cluster_.chronicle.violation("{} is reported {} while its process lives on {}", short_id(alloc->id),
                                   to_string(alloc->client_status), machine.name());
    }
  }
}

// The end of a run would hide a forgotten attachment: a later one, or the provider's list, clears it up.
void Referee::check_attachments_are_known(const store::State& state) {
  const auto& records = state.table<CsiAttachment>().rows();
  for (const auto& [disk, machines] : cluster_.provider.attached) {
    for (const std::string& machine : machines) {
      if (!cluster_.provider.machines.contains(machine)) continue;  // Somebody else's.
      const auto names_it = [&](const auto& row) {
        const CsiAttachment& record = *row.second;
        return record.step != AttachStep::detached && record.external_id.text == disk &&
               record.external_node_id == machine;
      };
      if (std::ranges::none_of(records, names_it) &&
          !cluster_.provider.falsely_detached.contains({disk, machine}))
        cluster_.chronicle.violation("{} is attached to {}, and the server has forgotten it", disk, machine);
    }
  }
}

}  // namespace berth::sim
