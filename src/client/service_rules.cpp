#include "client/service_rules.hpp"

#include <algorithm>
#include <string_view>

#include "model/network_rules.hpp"

namespace berth::client {
namespace {

// FNV-1a in 128 bits, over a list of texts.
class Digest {
 public:
  void add(std::string_view text) {
    constexpr Word prime = (Word{1} << 88) + 0x13b;
    for (const char c : fmt::format("{}:{}", text.size(), text)) {
      value_ = (value_ ^ static_cast<unsigned char>(c)) * prime;
    }
  }

  void add_all(const StringList& texts) {
    add(std::to_string(texts.size()));
    for (const std::string& text : texts) {
      add(text);
    }
  }

  std::string hex() const { return fmt::format("{:032x}", value_); }

 private:
  using Word = unsigned __int128;
  Word value_ = (Word{0x6c62272e07bb0142} << 64) | 0x62b821756295c58d;
};

// What is asked, and of whom. How often, and what is made of the answer, is left out.
void add_question(Digest& digest, const ServiceCheck& check) {
  digest.add_all({check.name, check.type, check.port_label, check.address_mode, check.protocol, check.method,
                  check.path, check.body, check.tls_server_name, check.grpc_service, check.task_name,
                  check.command, check.tls_skip_verify ? "unverified" : "", check.grpc_use_tls ? "tls" : ""});
  digest.add_all(check.args);
  for (const auto& [name, values] : check.header) {
    digest.add(name);
    digest.add_all(values);
  }
}

// The task that a group's service names, or else the main ones.
std::vector<const Task*> tasks_behind(const Service& service, const TaskGroup& group,
                                      const AllocState& state) {
  const Task* named = find_task(group, service.task_name);
  if (named != nullptr && state.tasks.at(named->name).step != TaskStep::dead) return {named};
  std::vector<const Task*> tasks;
  for (const Task& task : group.tasks) {
    if (stage_of(task) == Stage::main) tasks.push_back(&task);
  }
  return tasks;
}

// One task that keeps failing does not take away a service that another may be serving: checks decide that.
std::optional<Offer> group_offer(const DeclaredService& service, const TaskGroup& group,
                                 const AllocState& state) {
  if (!group.networks.empty() && is_isolated(group.networks.front()) && !state.network) return std::nullopt;
  bool any_is_up = false;
  bool any_has_started = false;
  bool all_have_started = true;
  for (const Task* task : tasks_behind(*service.spec, group, state)) {
    const TaskRecord& record = state.tasks.at(task->name);
    // Its delay is there to let traffic drain away.
    if (record.halt != Halt::none && task->shutdown_delay > 0s) return std::nullopt;
    any_is_up = any_is_up || is_up(record);
    any_has_started = any_has_started || record.shown.started_at;
    all_have_started = all_have_started && record.shown.started_at;
  }
  if (any_has_started && !any_is_up) return std::nullopt;
  return Offer{service, any_is_up && all_have_started};
}

}  // namespace

std::vector<DeclaredService> services_of(const Allocation& alloc) {
  std::vector<DeclaredService> declared;
  const auto add = [&](const List<Service>& services, const Task* owner) {
    for (const Service& service : services) {
      const std::string_view task = owner != nullptr ? std::string_view(owner->name) : "";
      declared.push_back({fmt::format("{}/{}/{}", task, service.name, service.port_label), &service, owner});
    }
  };
  const TaskGroup& group = group_of(alloc);
  add(group.services, nullptr);
  for (const Task& task : group.tasks) {
    add(task.services, &task);
  }
  return declared;
}

std::vector<std::string> check_ids(const Allocation& alloc, const DeclaredService& service) {
  std::vector<std::string> ids;
  std::set<std::string> taken;
  for (const ServiceCheck& check : service.spec->checks) {
    Digest digest;
    add_question(digest, check);
    digest.add_all({service.spec->provider, service.spec->address, service.key, alloc.id});
    if (taken.contains(digest.hex())) digest.add(std::to_string(ids.size()));
    taken.insert(ids.emplace_back(digest.hex()));
  }
  return ids;
}

std::vector<Offer> offers_of(const Allocation& alloc, const AllocState& state, const std::string& boot_id) {
  const bool is_stopping = is_terminal(alloc) || state.stop_cause != StopCause::none;
  if (is_stopping || !state.has_begun || state.boot_id != boot_id) return {};

  std::vector<Offer> offers;
  for (const DeclaredService& service : services_of(alloc)) {
    if (service.owner == nullptr) {
      if (auto offer = group_offer(service, group_of(alloc), state)) offers.push_back(*std::move(offer));
    } else if (const TaskRecord& record = state.tasks.at(service.owner->name); is_up(record)) {
      offers.push_back({service, true, record.own_network});
    }
  }
  return offers;
}

}  // namespace berth::client
