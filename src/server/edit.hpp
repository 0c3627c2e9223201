#pragma once

#include <string>

#include "server/context.hpp"
#include "store/seals.hpp"

namespace berth::server {

// One change set in the making. Unless commit() is called, nothing has happened, so an operation
// may refuse at any point.
class Edit {
 public:
  explicit Edit(const Context& context)
      : context_(context), transaction_(context.store), now_(context.executor.wall_time()) {}

  const store::State& state() const { return transaction_.state(); }
  const store::ChangeSet& changes() const { return transaction_.changes(); }
  const Settings& settings() const { return context_.settings; }
  uint64_t index() const { return transaction_.index(); }
  Timestamp now() const { return now_; }
  std::string new_id() { return context_.random.uuid(); }
  const Crypto& crypto() const { return *context_.crypto; }

  // Stores the object with its indexes and times brought up to date.
  template <class T>
  Ref<T> put(T object) {
    if constexpr (std::is_same_v<T, Allocation>) object.alloc_modify_index = index();
    return put_stamped(std::move(object));
  }

  // For a change that the allocation's client need not hear of.
  void put_quietly(Allocation alloc) { put_stamped(std::move(alloc)); }

  // Stores the object under the active key. To its readers it has not changed.
  template <store::Sealable T>
  void reseal(T object) {
    choose_seal(object);
    transaction_.put(share(std::move(object)));
  }

  template <class T>
  void erase(const Ref<T>& object) {
    transaction_.erase(*object);
  }

  // Adds what follows from the changes (summaries, job status, deployment counts), and commits.
  void commit();

 private:
  std::string active_key_id();

  template <class T>
  void choose_seal(T& object) {
    if constexpr (store::Sealable<T>)
      object.sealed_with = store::holds_secrets(object) ? active_key_id() : "";
  }

  template <class T>
  Ref<T> put_stamped(T object) {
    if constexpr (requires { object.modify_index; }) {
      if (object.create_index == 0U) object.create_index = index();
      object.modify_index = index();
    }
    if constexpr (requires { object.modify_time; }) {
      if (object.create_time == Timestamp{}) object.create_time = now_;
      object.modify_time = now_;
    }
    choose_seal(object);
    Ref<T> stored = share(std::move(object));
    transaction_.put(stored);
    return stored;
  }

  const Context& context_;
  store::Transaction transaction_;
  Timestamp now_;
};

}  // namespace berth::server
