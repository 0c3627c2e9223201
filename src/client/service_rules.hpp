#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/alloc_state.hpp"

// Which of its services an allocation offers at a moment. Pure.
namespace berth::client {

// A `service` block. It points into the allocation's job.
struct DeclaredService {
  std::string key;  // Within the allocation. An update in place keeps it unless the name or port changes.
  const Service* spec = nullptr;
  const Task* owner = nullptr;  // Null for the group.
  bool operator==(const DeclaredService&) const = default;
};

// The group's, then each task's.
std::vector<DeclaredService> services_of(const Allocation& alloc);

// One for each check, in order. An ID outlasts the agent, and any update that leaves the question the same.
std::vector<std::string> check_ids(const Allocation& alloc, const DeclaredService& service);

inline bool is_built_in(const Service& service) {
  return service.provider == "nomad";
}

struct Offer {
  DeclaredService service;
  bool is_serving = false;  // Its tasks run. A group's service is offered before they first do.
  std::optional<drivers::OwnNetwork> own_network;
  bool operator==(const Offer&) const = default;
};

// Nothing that is stopping or restarting is among them, and nothing from before a reboot.
std::vector<Offer> offers_of(const Allocation& alloc, const AllocState& state, const std::string& boot_id);

// It runs, and has not been asked to end.
inline bool is_up(const TaskRecord& task) {
  return task.step == TaskStep::running && task.halt == Halt::none;
}

}  // namespace berth::client
