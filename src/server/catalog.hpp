#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/service_registration.hpp"
#include "runtime/lifetime.hpp"
#include "store/change_set.hpp"

namespace berth::server {

// A part of the catalogue that can be read and watched by itself.
struct Selection {
  enum class Kind : uint8_t { service, job, allocation, names };

  // Whatever the case of either name. The namespace may be "*".
  static Selection named(std::string_view namespace_, std::string_view name);
  static Selection of_job(std::string job_key) { return {Kind::job, std::move(job_key)}; }
  static Selection of_allocation(std::string id) { return {Kind::allocation, std::move(id)}; }
  // To watch what Catalog::names() gives.
  static Selection names_in(std::string namespace_) { return {Kind::names, std::move(namespace_)}; }

  Kind kind = Kind::service;
  std::string key;
  bool healthy_only = false;
  auto operator<=>(const Selection&) const = default;
};

// The built-in services that live allocations offer on nodes that are up. Nothing of it is stored, so
// nothing stale can outlast a crash. It follows durable change sets alone: what it shows may be sent at once.
class Catalog {
 public:
  // Each index rises when that answer may have changed, and never falls.
  struct Found {
    uint64_t index = 0;
    Registrations instances;  // By ID.
  };
  struct Names {
    uint64_t index = 0;
    std::vector<NamespaceServices> namespaces;
  };

  // Once, from a state that is all durable.
  void load(const store::State& state, uint64_t index);

  // Takes each durable change set, in order. Returns what it did to the catalogue.
  store::Changes<ServiceRegistration> follow(const store::ChangeSet& changes);

  Found find(const Selection& selection) const;
  // The namespace may be "*".
  Names names(const std::string& namespace_) const;

  // `changed` runs once, at the selection's next change.
  Subscription watch(const Selection& selection, std::function<void()> changed);

 private:
  struct Group {
    uint64_t index = 0;
    uint64_t healthy_index = 0;
    store::Grouping<ServiceRegistration>::Members members;
  };
  // How many instances a service has, and how many have each tag.
  struct Tally {
    int instances = 0;
    std::map<std::string, int> tags;
  };
  struct Host {
    Ref<Node> node;                                 // Null unless it is up.
    std::map<std::string, Ref<Allocation>> allocs;  // Those that offer something.
  };
  // What one change set has done so far.
  struct Pass {
    uint64_t index = 0;
    store::Changes<ServiceRegistration> changes;
    std::set<Selection> touched;
  };

  void take_node(Pass& pass, const std::string& id, Ref<Node> node);
  void take_allocation(Pass& pass, const Allocation& latest, Ref<Allocation> alloc);
  void list(Pass& pass, const std::string& alloc_id, const Registrations& wanted);
  void apply(Pass& pass, store::Change<ServiceRegistration> change);
  void join(Pass& pass, const Ref<ServiceRegistration>& instance);
  void leave(Pass& pass, const Ref<ServiceRegistration>& instance);
  void drop_empty_groups(const Pass& pass, const ServiceRegistration& former_member);
  static void touch(Pass& pass, Selection selection, Group& group, bool healthy);
  void count(Pass& pass, const ServiceRegistration& instance, int sign);
  void wake(const std::set<Selection>& touched);

  std::unordered_map<std::string, Host> hosts_;
  std::map<Selection, Group> groups_;
  std::map<std::string, std::map<std::string, Tally>> tallies_;  // By namespace and name.
  std::map<std::string, uint64_t> names_indexes_;                // By namespace, or "*".
  uint64_t loaded_index_ = 0;
  uint64_t emptied_index_ = 0;  // When a group last went, which stands for every group that is not there.
  uint64_t last_watch_ = 0;
  std::map<std::pair<Selection, uint64_t>, std::function<void()>> watches_;
  Lifetime lifetime_;
};

}  // namespace berth::server
