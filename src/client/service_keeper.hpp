#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/check_monitor.hpp"
#include "client/service_rules.hpp"
#include "client/surroundings.hpp"
#include "model/check_result.hpp"

namespace berth::client {

struct RegistryReport;

// Keeps one allocation's services in step with its state: tells Consul, runs the checks that Consul
// does not, and gathers what they find. It stores nothing itself.
class ServiceKeeper {
 public:
  // No call that changes something comes from inside a call to the keeper.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual const AllocState& state() const = 0;
    virtual Result<drivers::Run*> run_of(const std::string& task) const = 0;
    virtual StringMap rendered_variables(const std::string& task) const = 0;
    // What the keeper knows has changed, so it is time to decide again.
    virtual void advance() = 0;
    virtual void note_all(const TaskEvent& event) = 0;
    virtual void restart_unhealthy(const std::vector<std::string>& tasks, const TaskEvent& event) = 0;
  };

  ServiceKeeper(Surroundings surroundings, Owner& owner) : surroundings_(surroundings), owner_(owner) {}

  // Goes on from what an earlier agent found, so that a healthy service does not start as pending.
  void resume(const Ref<Allocation>& alloc, const AllocState& state);

  // Starts and ends what `state` calls for, and writes the latest findings into it.
  void follow(const Ref<Allocation>& alloc, AllocState& state);

  const std::set<std::string>& in_registry() const { return in_registry_; }
  bool has_stale_findings() const { return !stale_.empty(); }
  const ServiceInstances& instances() const { return instances_; }
  CheckResults check_results() const;

 private:
  // All that the resolved services depend on, apart from the node.
  struct Basis {
    Ref<Allocation> alloc;
    std::optional<AllocNetworkStatus> network;
    std::vector<Offer> offers;
    std::map<std::string, StringMap> rendered;  // By task: variables from its templates.
    bool operator==(const Basis&) const = default;
  };

  struct Entry {
    std::string key;
    OfferedService service;
    bool is_built_in = false;
    bool is_serving = false;
  };

  Basis basis_of(const Ref<Allocation>& alloc, const AllocState& state) const;
  void resolve();
  void forget_the_withdrawn();
  void start_monitors();
  void tell_registry();
  void list_instances();

  Subscription probe(const OfferedCheck& check, std::function<void(CheckOutcome)> done) const;
  void on_ran(const Entry& entry, const CheckMonitor& monitor);
  void on_observed(const RegistryReport& seen);
  void advance_soon();

  // These two say whether the rules have news.
  bool take_registration(const std::string& key, const std::string& name, const Status& status);
  bool take_result(const Entry& entry, const OfferedCheck& check, const CheckOutcome& outcome);
  void count_failures(const Entry& entry, const OfferedCheck& check, const CheckOutcome& outcome);
  CheckStatus status_of(const std::string& key) const;

  Surroundings surroundings_;
  Owner& owner_;

  Basis basis_;
  std::vector<Entry> entries_;
  decltype(AllocState::findings) findings_;
  std::set<std::string> stale_;  // The checks whose findings are an earlier agent's.
  std::map<std::string, std::unique_ptr<CheckMonitor>> monitors_;  // By check, like `streaks_`.
  std::map<std::string, FailureStreak> streaks_;
  ServiceInstances instances_;

  std::optional<std::vector<OfferedService>> told_registry_{std::in_place};  // Unset if that is not known.
  std::set<std::string> in_registry_;
  Lifetime lifetime_;
};

}  // namespace berth::client
