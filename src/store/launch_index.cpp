#include "store/launch_index.hpp"

#include "store/keys.hpp"

namespace berth::store {
namespace {

template <class Groups>
const Groups::mapped_type& group_or_none(const Groups& groups, std::string_view key) {
  static const typename Groups::mapped_type none;
  const auto group = groups.find(key);
  return group == groups.end() ? none : group->second;
}

std::string token_key(std::string_view parent, std::string_view token) {
  return fmt::format("{}{}{}", parent, key_separator, token);
}

// "" for a job without a token.
std::string token_key(const Job& job) {
  const std::string token = job.dispatch_idempotency_token.value_or("");
  return token.empty() || !is_child(job) ? "" : token_key(job_key(*job.namespace_, *job.parent_id), token);
}

LaunchIndex::Place place_of(const ChildTurn& turn) {
  return {-turn.priority, turn.create_index, owner_key(turn)};
}

}  // namespace

const LaunchIndex::Children& LaunchIndex::children_of(std::string_view parent) const {
  return group_or_none(children_, parent);
}

const std::set<std::string>& LaunchIndex::waiting_for(std::string_view job) const {
  return group_or_none(waiting_, job);
}

std::string LaunchIndex::dispatched_with(std::string_view parent, std::string_view token) const {
  return group_or_none(tokens_, token_key(parent, token));
}

void LaunchIndex::update(const Ref<Job>& before, const Ref<Job>& after) {
  if (before) {
    tokens_.erase(token_key(*before));
    for (const JobDependency& dependency : before->depends_on) {
      const std::string key = job_key(*before->namespace_, dependency.job_id);
      if (--dependents_[key] == 0) dependents_.erase(key);
    }
  }
  if (after) {
    if (std::string key = token_key(*after); !key.empty()) tokens_[std::move(key)] = *after->id;
    for (const JobDependency& dependency : after->depends_on) {
      ++dependents_[job_key(*after->namespace_, dependency.job_id)];
    }
  }
}

void LaunchIndex::update(const Ref<ChildTurn>& before, const Ref<ChildTurn>& after) {
  if (before) {
    const auto family = children_.find(job_key(before->namespace_, before->parent_id));
    family->second.queued.erase(place_of(*before));
    family->second.admitted.erase(owner_key(*before));
    if (family->second.empty()) children_.erase(family);
  }
  if (!after) return;
  Children& children = children_[job_key(after->namespace_, after->parent_id)];
  if (after->queued) {
    children.queued.insert(place_of(*after));
  } else {
    children.admitted.insert(owner_key(*after));
  }
}

void LaunchIndex::update(const Ref<DependencyWait>& before, const Ref<DependencyWait>& after) {
  if (before) {
    for (const AwaitedJob& awaited : before->awaited) {
      const std::string key = job_key(before->namespace_, awaited.job_id);
      waiting_[key].erase(owner_key(*before));
      if (waiting_[key].empty()) waiting_.erase(key);
    }
  }
  if (after) {
    for (const AwaitedJob& awaited : after->awaited) {
      waiting_[job_key(after->namespace_, awaited.job_id)].insert(owner_key(*after));
    }
  }
}

}  // namespace berth::store
