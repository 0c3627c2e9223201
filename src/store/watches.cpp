#include "store/watches.hpp"

namespace berth::store {

// No path holds a star, so this is no variable's key.
Topic variables_below(std::string_view namespace_, std::string_view prefix) {
  return topic<Variable>(variable_key(namespace_, prefix) + '*');
}

Subscription Watches::add(std::vector<Topic> topics, std::function<void()> callback) {
  const uint64_t id = ++last_id_;
  for (const Topic& topic : topics) {
    by_table_[topic.table][topic.scope].insert(id);
  }
  watches_.emplace(id, Watch{std::move(topics), std::move(callback)});
  return Subscription(lifetime_.guard([this, id] { remove(id); }));
}

std::function<void()> Watches::remove(uint64_t id) {
  auto watch = watches_.extract(id);
  if (!watch) return nullptr;
  for (const Topic& topic : watch.mapped().topics) {
    Scopes& scopes = by_table_[topic.table];
    std::set<uint64_t>& ids = scopes[topic.scope];
    ids.erase(id);
    if (ids.empty()) scopes.erase(topic.scope);
  }
  return std::move(watch.mapped().callback);
}

void Watches::notify(const ChangeSet& changes) {
  std::set<uint64_t> due;
  for_each_stored_type([&]<class T>(std::type_identity<T>) {
    Scopes& scopes = by_table_[table_number<T>];
    if (scopes.empty()) return;
    const auto touch = [&](std::string_view scope) {
      if (const auto found = scopes.find(scope); found != scopes.end()) due.merge(found->second);
    };
    for (const Change<T>& change : changes.of<T>()) {
      touch("");
      touch(change.key);
      if constexpr (requires { change.latest().job_id; }) touch(owner_key(change.latest()));
      if constexpr (std::is_same_v<T, Allocation>) touch(change.latest().node_id);
      if constexpr (std::is_same_v<T, Variable>) {
        const Variable& variable = change.latest();
        for (size_t length = 0; length <= variable.path.size(); ++length) {
          const std::string_view prefix(variable.path.data(), length);
          touch(variables_below(variable.namespace_, prefix).scope);
          touch(variables_below(all_namespaces, prefix).scope);
        }
      }
    }
  });
  for (const uint64_t id : due) {
    if (const auto callback = remove(id)) callback();
  }
}

}  // namespace berth::store
