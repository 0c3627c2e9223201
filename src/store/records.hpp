#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "store/seals.hpp"

// One object as it is stored: its JSON, sealed if it holds secrets.
namespace berth::store {

// Holds each table's index, under the table's name.
inline constexpr std::string_view index_table = "indexes";

using KeyFinder = std::function<Ref<RootKey>(const std::string& id)>;

inline KeyFinder keys_in(const State& state) {
  return [&state](const std::string& id) { return state.find<RootKey>(id); };
}

// The result may run on any thread.
template <class T>
std::function<std::string()> record_encoder(const Ref<Crypto>& crypto, const KeyFinder& find_key,
                                            const Ref<T>& object) {
  auto plain = [object] { return to_json(*object, JsonStyle::stored); };
  const auto sealed = [&](Ref<RootKey> key) {
    return [=, crypto = crypto] {
      return seal(*crypto, key.get(), {table_names[table_number<T>], key_of(*object)}, plain());
    };
  };
  if constexpr (std::is_same_v<T, RootKey>) {
    return sealed(nullptr);
  } else if constexpr (Sealable<T>) {
    if (object->sealed_with.empty()) return plain;
    const Ref<RootKey> key = find_key(object->sealed_with);
    BERTH_ASSERT(key != nullptr);
    return sealed(key);
  } else {
    return plain;
  }
}

namespace detail {

template <class T>
Status link(const State& /*state*/, T& /*object*/) {
  return {};
}

inline Status link(const State& /*state*/, Job& job) {
  return job.namespace_ && job.id && job.job_modify_index ? Status() : failure("it is not a whole job");
}

inline Status link(const State& /*state*/, JobVersion& version) {
  const Ref<Job>& job = version.job;
  return job && job->namespace_ && job->id && job->job_modify_index ? Status()
                                                                    : failure("it has no whole job");
}

// The scheduler gives siblings one copy of what is equal, and a server that reads them should need no more
// room.
inline void share_with_siblings(const Grouping<Allocation>::Members& siblings, Allocation& alloc) {
  constexpr int most_compared = 4;
  const auto adopt = [](auto& own, const auto& theirs) {
    if (own && theirs && own != theirs && *own == *theirs) own = theirs;
  };
  int compared = 0;
  for (const Ref<Allocation>& sibling : siblings) {
    adopt(alloc.allocated_resources, sibling->allocated_resources);
    adopt(alloc.metrics, sibling->metrics);
    if (++compared == most_compared) return;
  }
}

inline Status link(const State& state, Allocation& alloc) {
  const std::string job = owner_key(alloc);
  const Ref<JobVersion> version = state.find<JobVersion>(version_key(job, alloc.job_spec_index));
  if (!version || find_group(*version->job, alloc.task_group) == nullptr || !alloc.allocated_resources)
    return failure("its job, its group or its resources are missing");
  link_job(alloc, version->job);
  share_with_siblings(state.allocations_by_job().of(job), alloc);
  return {};
}

template <class T>
Result<T> parse_record(const Crypto& crypto, const State& state, Place place, std::string_view record) {
  if (!is_sealed(record)) return from_json<T>(record);
  const Result<std::string> json = unseal(crypto, state, place, record);
  if (!json) return json.error();
  Result<T> object = from_json<T>(*json);
  if (!object) return failure("its content is not understood");  // The reason would quote it.
  return object;
}

}  // namespace detail

// `state` has the objects that this one refers to.
template <class T>
Result<Ref<T>> decode_record(const Crypto& crypto, const State& state, std::string_view key,
                             std::string_view record) {
  const std::string_view table = table_names[table_number<T>];
  Result<T> object = detail::parse_record<T>(crypto, state, {table, key}, record);
  const Status usable = object ? detail::link(state, *object) : object.error();
  if (!usable)
    return failure("cannot read {} in the stored {}: {}", quote(key), table, usable.error().message);
  return share(std::move(*object));
}

}  // namespace berth::store
