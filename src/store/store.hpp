#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>

#include "runtime/crypto.hpp"
#include "runtime/executor.hpp"
#include "runtime/shared_log.hpp"
#include "runtime/storage.hpp"
#include "store/change_set.hpp"
#include "store/watches.hpp"

namespace berth::store {

// The state, and the output gate in front of it.
//
// A change shows in state() at once and becomes durable later, in a group with others. So whatever
// is read from state() may leave the server only through when_durable(). If a group cannot be
// stored, it and everything after it is undone in memory, and nobody outside has seen any of it.
//
// It begins on a Storage of its own. As one of several, it either leads, and writes to the SharedLog, or
// follows, and takes what others wrote there.
class Store {
 public:
  struct Observers {
    // In memory only. Must not start a Transaction or cause output; it may post work that does.
    std::function<void(const ChangeSet&)> changed;
    std::function<void(const ChangeSet&)> durable;
    std::function<void(const Error&)> rolled_back;
    std::function<void(const ChangeSet&)> adopted;  // In place of `durable`, for all that adopt() changes.
  };

  Store(Executor& executor, Storage& storage, Ref<Crypto> crypto, Observers observers);

  // Once, before anything else.
  Status load();

  const State& state() const { return state_; }
  uint64_t index() const { return index_; }
  uint64_t durable_index() const { return durable_index_; }
  Watches& watches() { return watches_; }

  // Runs `callback` once all that state() shows now is durable, which may be at once, or with the
  // reason why it was undone. Callbacks and Observers::durable run in the order of their indexes.
  // A leader also waits for proof that it still led after this call, so what it tells is current.
  void when_durable(std::function<void(Status)> callback);

  // Whether the next group is large already. Work that can wait should, or all output would wait longer.
  bool is_backed_up() const;
  // `callback` is posted when that group is handed over, or undone. It takes the place of an earlier one.
  void when_relieved(std::function<void()> callback) { relieved_ = std::move(callback); }

  bool is_shared() const { return storage_ == nullptr; }
  bool is_following() const { return storage_ == nullptr && log_ == nullptr; }

  // Undoes what is not known to be durable, and gives its waiters `why`. The Storage is never used again.
  // Until lead(), a Transaction commits nothing.
  void stand_down(const Error& why);
  // For a follower that has taken every entry.
  void lead(SharedLog& log) { log_ = &log; }

  // For a follower: the next entry, or a base in place of all that it has.
  Status follow(const WriteSource& entry);
  Status adopt(const WriteSource& base);
  // What adopt() takes, of state() as it is now.
  std::vector<StorageWrite> base() const;

 private:
  friend class Transaction;

  struct Waiter {
    uint64_t index;
    uint64_t round;  // The first flush that can release it.
    std::function<void(Status)> callback;
  };

  void accept(ChangeSet changes);
  void flush_soon(Duration pause = 0s);
  void flush();
  void open_next_group();
  void release(size_t count);
  void release_waiters(uint64_t index);
  std::deque<Waiter> undo_unsaved();
  void roll_back(const Error& why);

  Executor& executor_;
  Storage* storage_;
  SharedLog* log_ = nullptr;
  Ref<Crypto> crypto_;
  Observers observers_;
  State state_;
  Watches watches_;
  uint64_t index_ = 0;
  uint64_t durable_index_ = 0;
  uint64_t round_ = 0;  // Of the latest flush that has begun.
  std::deque<ChangeSet> unsaved_;
  size_t changes_in_next_group_ = 0;
  std::function<void()> relieved_;
  std::deque<Waiter> waiters_;
  bool flushing_ = false;
  bool in_transaction_ = false;
  Subscription pause_;
  std::optional<Lifetime> term_{std::in_place};  // Ends with stand_down().
};

// Builds one change set. Its changes show in the state as they are made, and are undone unless it
// is committed. One at a time, and within one callback of the executor.
class Transaction {
 public:
  // Its index is the next one, or `least_index` if that is higher.
  explicit Transaction(Store& store, uint64_t least_index = 0);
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

  void replace_all(const State& other) { changes_.replace_all(store_.state_, other); }

  // Without changes, it uses up no index and writes nothing.
  void commit();

 private:
  Store& store_;
  ChangeSet changes_;
  bool committed_ = false;
};

}  // namespace berth::store
