#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "runtime/crypto.hpp"
#include "runtime/executor.hpp"
#include "runtime/storage.hpp"
#include "store/change_set.hpp"
#include "store/watches.hpp"

namespace berth::store {

// The state, and the output gate in front of it.
//
// A change shows in state() at once and becomes durable later, in a group with others. So whatever
// is read from state() may leave the server only through when_durable(). If a group cannot be
// stored, it and everything after it is undone in memory, and nobody outside has seen any of it.
class Store {
 public:
  struct Observers {
    // In memory only. Must not start a Transaction or cause output; it may post work that does.
    std::function<void(const ChangeSet&)> changed;
    std::function<void(const ChangeSet&)> durable;
    std::function<void(const Error&)> rolled_back;
  };

  Store(Executor& executor, Storage& storage, Ref<Crypto> crypto, Observers observers);

  // Once, before anything else.
  Status load();

  const State& state() const { return state_; }
  uint64_t index() const { return index_; }
  Watches& watches() { return watches_; }

  // Runs `callback` once all that state() shows now is durable, which may be at once, or with the
  // reason why it was undone. Callbacks and Observers::durable run in the order of their indexes.
  void when_durable(std::function<void(Status)> callback);

 private:
  friend class Transaction;

  struct Waiter {
    uint64_t index;
    std::function<void(Status)> callback;
  };

  void accept(ChangeSet changes);
  void flush_soon();
  void flush();
  void release(size_t count);
  void roll_back(const Error& why);

  Executor& executor_;
  Storage& storage_;
  Ref<Crypto> crypto_;
  Observers observers_;
  State state_;
  Watches watches_;
  uint64_t index_ = 0;
  std::deque<ChangeSet> unsaved_;
  std::deque<Waiter> waiters_;
  bool flushing_ = false;
  bool in_transaction_ = false;
  Lifetime lifetime_;
};

// Builds one change set. Its changes show in the state as they are made, and are undone unless it
// is committed. One at a time, and within one callback of the executor.
class Transaction {
 public:
  explicit Transaction(Store& store);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  const State& state() const { return store_.state_; }
  const ChangeSet& changes() const { return changes_; }
  uint64_t index() const { return changes_.index(); }

  template <class T>
  void put(const Ref<T>& value) {
    changes_.apply<T>(store_.state_, key_of(*value), value);
  }

  template <class T>
  void erase(const T& object) {
    changes_.apply<T>(store_.state_, key_of(object), nullptr);
  }

  // Without changes, it uses up no index and writes nothing.
  void commit();

 private:
  Store& store_;
  ChangeSet changes_;
  bool committed_ = false;
};

}  // namespace berth::store
