#pragma once

#include <map>
#include <set>
#include <string>

#include "chronicle.hpp"
#include "client/fakes.hpp"
#include "client/lease/lease_files.hpp"

namespace berth::sim {

// A machine's lease files, and what its shims make of them. It outlives the agent.
class Backstop final : public client::LeaseFiles {
 public:
  Backstop(const Process& agent, Chronicle& chronicle)
      : agent_(agent), chronicle_(chronicle), booted_(agent.now()) {}

  Duration since_boot() const override;
  Status write(const std::string& name, const client::LeaseDeadline& deadline) override;
  std::optional<client::LeaseDeadline> read(const std::string& name) const override;
  void remove(const std::string& name) override { present_.erase(name); }
  std::vector<std::string> names() const override { return {present_.begin(), present_.end()}; }
  std::string path_of(const std::string& name) const override { return name; }
  bool take_freeze(const std::string& name) override { return marks_.erase(name) > 0; }

  void reboot();
  // Call it before and after a file is written, as a shim looks at its file all the time.
  bool holds_frozen(const client::testing::FakeProcess& process);

  bool is_full = false;  // No file can be written.

 private:
  const Process& agent_;  // For the machine's clock.
  Chronicle& chronicle_;
  Instant booted_;
  std::map<std::string, client::LeaseDeadline> files_;  // A shim keeps a removed one open.
  std::set<std::string> present_;
  std::set<std::string> marks_;
  std::set<std::string> frozen_runs_;
};

}  // namespace berth::sim
