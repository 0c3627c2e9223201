#include "server/catalog.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace berth::server {
namespace {

// From the moment that it is told to stop, so that traffic has left before its shutdown_delay is over.
// A node that returns is ready before it has said what became of its allocations.
bool offers_services(const Allocation& alloc) {
  return alloc.services && !is_terminal(alloc) && alloc.client_status != ClientStatus::unknown;
}

Registrations registrations_of(const Ref<Allocation>& alloc, const Ref<Node>& node) {
  Registrations all;
  if (!alloc || !node) return all;
  for (const ServiceInstance& instance : *alloc->services) {
    if (instance.deleted) continue;
    all.push_back(share(ServiceRegistration{.id = instance.id,
                                            .service_name = instance.name,
                                            .namespace_ = alloc->namespace_,
                                            .node_id = node->id,
                                            .datacenter = node->datacenter,
                                            .job_id = alloc->job_id,
                                            .alloc_id = alloc->id,
                                            .tags = instance.tags,
                                            .address = instance.address,
                                            .port = instance.port,
                                            .healthy = instance.healthy,
                                            .create_index = instance.create_index,
                                            .modify_index = instance.modify_index}));
  }
  return all;
}

std::array<Selection, 4> groups_of(const ServiceRegistration& instance) {
  return {Selection::named(instance.namespace_, instance.service_name),
          Selection::named(all_namespaces, instance.service_name),
          Selection::of_job(store::owner_key(instance)), Selection::of_allocation(instance.alloc_id)};
}

Ref<ServiceRegistration> with_id(const Registrations& instances, const std::string& id) {
  const auto found = std::ranges::find(instances, id, &ServiceRegistration::id);
  return found == instances.end() ? nullptr : *found;
}

// Whether it was the first to come or the last to go.
bool crosses_zero(int& count, int sign) {
  count += sign;
  return count == (sign > 0 ? 1 : 0);
}

}  // namespace

Selection Selection::named(std::string_view namespace_, std::string_view name) {
  return {Kind::service, to_lower(namespace_) + store::key_separator + to_lower(name)};
}

void Catalog::load(const store::State& state, uint64_t index) {
  loaded_index_ = emptied_index_ = index;
  Pass pass{index};
  for (const auto& [id, node] : state.table<Node>().rows()) {
    take_node(pass, id, node);
  }
  for (const auto& [id, alloc] : state.table<Allocation>().rows()) {
    if (offers_services(*alloc)) take_allocation(pass, *alloc, alloc);
  }
}

store::Changes<ServiceRegistration> Catalog::follow(const store::ChangeSet& changes) {
  Pass pass{changes.index()};
  for (const auto& [id, before, after] : changes.of<Node>()) {
    take_node(pass, id, after);
  }
  for (const store::Change<Allocation>& change : changes.of<Allocation>()) {
    const bool offered = change.before && offers_services(*change.before);
    const bool offers = change.after && offers_services(*change.after);
    if (offered || offers) take_allocation(pass, change.latest(), offers ? change.after : nullptr);
  }
  wake(pass.touched);
  return std::move(pass.changes);
}

Catalog::Found Catalog::find(const Selection& selection) const {
  const auto group = groups_.find({selection.kind, selection.key});
  if (group == groups_.end()) return {emptied_index_};
  const auto& [index, healthy_index, members] = group->second;
  Found found{selection.healthy_only ? healthy_index : index};
  std::ranges::copy_if(
      members, std::back_inserter(found.instances),
      [&](const Ref<ServiceRegistration>& instance) { return instance->healthy || !selection.healthy_only; });
  return found;
}

Catalog::Names Catalog::names(const std::string& namespace_) const {
  const auto index = names_indexes_.find(namespace_);
  Names names{index == names_indexes_.end() ? loaded_index_ : index->second};
  for (const auto& [space, services] : tallies_) {
    if (space != namespace_ && namespace_ != all_namespaces) continue;
    NamespaceServices& row = names.namespaces.emplace_back(NamespaceServices{space});
    for (const auto& [name, tally] : services) {
      ServiceStub& stub = row.services.emplace_back(ServiceStub{name});
      for (const auto& [tag, holders] : tally.tags) {
        stub.tags.push_back(tag);
      }
    }
  }
  return names;
}

Subscription Catalog::watch(const Selection& selection, std::function<void()> changed) {
  const std::pair key(selection, ++last_watch_);
  watches_.emplace(key, std::move(changed));
  return Subscription(lifetime_.guard([this, key] { watches_.erase(key); }));
}

void Catalog::take_node(Pass& pass, const std::string& id, Ref<Node> node) {
  if (node && node->status != NodeStatus::ready) node = nullptr;
  Host& host = hosts_[id];
  const bool stays_up = node && host.node && node->datacenter == host.node->datacenter;
  host.node = std::move(node);
  if (stays_up) return;
  for (const auto& [alloc_id, alloc] : host.allocs) {
    list(pass, alloc_id, registrations_of(alloc, host.node));
  }
  if (!host.node && host.allocs.empty()) hosts_.erase(id);
}

// `alloc` is null if it offers nothing any more.
void Catalog::take_allocation(Pass& pass, const Allocation& latest, Ref<Allocation> alloc) {
  Host& host = hosts_[latest.node_id];
  list(pass, latest.id, registrations_of(alloc, host.node));
  if (alloc) {
    host.allocs[latest.id] = std::move(alloc);
  } else {
    host.allocs.erase(latest.id);
  }
  if (!host.node && host.allocs.empty()) hosts_.erase(latest.node_id);
}

void Catalog::list(Pass& pass, const std::string& alloc_id, const Registrations& wanted) {
  const Registrations listed = find(Selection::of_allocation(alloc_id)).instances;
  for (const Ref<ServiceRegistration>& before : listed) {
    if (!with_id(wanted, before->id)) apply(pass, {before->id, before, nullptr});
  }
  for (const Ref<ServiceRegistration>& after : wanted) {
    // Of two with one ID, the first counts.
    if (with_id(wanted, after->id) != after) continue;
    const Ref<ServiceRegistration> before = with_id(listed, after->id);
    if (!before || *before != *after) apply(pass, {after->id, before, after});
  }
}

void Catalog::apply(Pass& pass, store::Change<ServiceRegistration> change) {
  // Counted in before it is counted out, so that a name or tag that stays never seems to go.
  if (change.after) count(pass, *change.after, 1);
  if (change.before) {
    count(pass, *change.before, -1);
    leave(pass, change.before);
  }
  if (change.after) join(pass, change.after);
  if (change.before) drop_empty_groups(pass, *change.before);
  pass.changes.push_back(std::move(change));
}

void Catalog::join(Pass& pass, const Ref<ServiceRegistration>& instance) {
  for (const Selection& selection : groups_of(*instance)) {
    Group& group = groups_.try_emplace(selection, Group{.healthy_index = emptied_index_}).first->second;
    group.members.insert(instance);
    touch(pass, selection, group, instance->healthy);
  }
}

void Catalog::leave(Pass& pass, const Ref<ServiceRegistration>& instance) {
  for (const Selection& selection : groups_of(*instance)) {
    Group& group = groups_[selection];
    group.members.erase(instance);
    touch(pass, selection, group, instance->healthy);
  }
}

void Catalog::drop_empty_groups(const Pass& pass, const ServiceRegistration& former_member) {
  for (const Selection& selection : groups_of(former_member)) {
    if (!groups_[selection].members.empty()) continue;
    groups_.erase(selection);
    emptied_index_ = pass.index;
  }
}

void Catalog::touch(Pass& pass, Selection selection, Group& group, bool healthy) {
  group.index = pass.index;
  pass.touched.insert(selection);
  if (!healthy) return;
  group.healthy_index = pass.index;
  selection.healthy_only = true;
  pass.touched.insert(std::move(selection));
}

void Catalog::count(Pass& pass, const ServiceRegistration& instance, int sign) {
  std::map<std::string, Tally>& services = tallies_[instance.namespace_];
  Tally& tally = services[instance.service_name];
  bool shows = crosses_zero(tally.instances, sign);
  for (const std::string& tag : instance.tags) {
    shows |= crosses_zero(tally.tags[tag], sign);
    if (tally.tags[tag] == 0) tally.tags.erase(tag);
  }
  if (tally.instances == 0) services.erase(instance.service_name);
  if (services.empty()) tallies_.erase(instance.namespace_);
  if (!shows) return;
  for (const std::string& namespace_ : {instance.namespace_, std::string(all_namespaces)}) {
    names_indexes_[namespace_] = pass.index;
    pass.touched.insert(Selection::names_in(namespace_));
  }
}

// A callback may end other watches, and add new ones, which wait for the next change.
void Catalog::wake(const std::set<Selection>& touched) {
  const uint64_t newest = last_watch_;
  for (const Selection& selection : touched) {
    const std::pair first(selection, uint64_t{0});
    const std::pair last(selection, newest);
    for (auto due = watches_.lower_bound(first); due != watches_.end() && due->first <= last;
         due = watches_.lower_bound(first)) {
      watches_.extract(due).mapped()();
    }
  }
}

}  // namespace berth::server
