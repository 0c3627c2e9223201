#pragma once

#include <utility>
#include <vector>

#include "shim/descriptor.hpp"
#include "shim/protocol.hpp"
#include "shim/record.hpp"

namespace berth::shim {

// The run's socket, and the agents that are connected to it.
class AgentLinks {
 public:
  explicit AgentLinks(Descriptor listener) : listener_(std::move(listener)) {}

  std::vector<int> descriptors() const;

  // Greets new agents with the record, and returns what any agent has sent.
  std::vector<Command> serve(const RunRecord& record);
  void announce(const RunRecord& record) const;

 private:
  Descriptor listener_;
  std::vector<Descriptor> agents_;
};

}  // namespace berth::shim
