#include "backstop.hpp"

namespace berth::sim {

Duration Backstop::since_boot() const {
  return 1min + (agent_.now() - booted_);
}

Status Backstop::write(const std::string& name, const client::LeaseDeadline& deadline) {
  if (is_full) return failure("disk full");
  files_[name] = deadline;
  present_.insert(name);
  return {};
}

std::optional<client::LeaseDeadline> Backstop::read(const std::string& name) const {
  if (!present_.contains(name) || !files_.contains(name)) return std::nullopt;
  return files_.at(name);
}

void Backstop::reboot() {
  booted_ = agent_.now();
  files_.clear();
}

bool Backstop::holds_frozen(const client::testing::FakeProcess& process) {
  const std::string& name = process.launch.leash.lease_path;
  if (name.empty()) return false;
  const std::optional<Duration> freeze_at = files_.at(name).freeze_at;
  if (!freeze_at || since_boot() < *freeze_at) {
    if (frozen_runs_.erase(process.launch.run_id) > 0) {
      chronicle_.note(agent_.name(), "the task of {} is thawed", short_id(name));
      chronicle_.count("a frozen task was thawed");
    }
    return false;
  }
  if (frozen_runs_.insert(process.launch.run_id).second) {
    marks_.insert(name);
    chronicle_.note(agent_.name(), "the task of {} is frozen", short_id(name));
    chronicle_.count("a shim froze its task");
  }
  return true;
}

}  // namespace berth::sim
