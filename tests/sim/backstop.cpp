#include "backstop.hpp"

namespace berth::sim {

Duration Backstop::since_boot() const {
  const Duration passed = executor_.now() - booted_;
  return 1min + passed + (passed / 1000 * drift_per_mille);
}

Status Backstop::write(const std::string& name, const client::LeaseDeadline& deadline) {
  files_[name] = deadline;
  present_.insert(name);
  return {};
}

std::optional<client::LeaseDeadline> Backstop::read(const std::string& name) const {
  if (!present_.contains(name) || !files_.contains(name)) return std::nullopt;
  return files_.at(name);
}

void Backstop::reboot() {
  booted_ = executor_.now();
  files_.clear();
}

bool Backstop::holds_frozen(const client::testing::FakeProcess& process) {
  const std::string& name = process.launch.leash.lease_path;
  if (name.empty()) return false;
  const std::optional<Duration> freeze_at = files_.at(name).freeze_at;
  if (!freeze_at || since_boot() < *freeze_at) {
    frozen_runs_.erase(process.launch.run_id);
    return false;
  }
  if (frozen_runs_.insert(process.launch.run_id).second) marks_.insert(name);
  return true;
}

}  // namespace berth::sim
