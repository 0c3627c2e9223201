#include "store/store.hpp"

#include "store/persistence.hpp"

namespace berth::store {

Store::Store(Executor& executor, Storage& storage, Ref<Crypto> crypto, Observers observers)
    : executor_(executor), storage_(storage), crypto_(std::move(crypto)), observers_(std::move(observers)) {}

Status Store::load() {
  const Result<uint64_t> index = load_state(storage_, *crypto_, state_);
  if (!index) return index.error();
  index_ = *index;
  return {};
}

void Store::when_durable(std::function<void(Status)> callback) {
  BERTH_ASSERT(!in_transaction_);
  if (unsaved_.empty() && waiters_.empty()) return callback({});
  waiters_.push_back({index_, std::move(callback)});
}

void Store::accept(ChangeSet changes) {
  index_ = changes.index();
  observers_.changed(unsaved_.emplace_back(std::move(changes)));
  flush_soon();
}

// Posted after what the observers post, so a job and its placements share one sync.
void Store::flush_soon() {
  if (flushing_ || unsaved_.empty()) return;
  flushing_ = true;
  executor_.post(lifetime_.guard([this] { flush(); }));
}

void Store::flush() {
  storage_.commit(writes_for(unsaved_, state_, crypto_),
                  lifetime_.guard([this, count = unsaved_.size()](const Status& saved) {
                    if (saved) {
                      release(count);
                    } else {
                      roll_back(saved.error());
                    }
                    flushing_ = false;
                    flush_soon();
                  }));
}

void Store::release(size_t count) {
  for (; count > 0; --count) {
    const ChangeSet changes = std::move(unsaved_.front());
    unsaved_.pop_front();
    observers_.durable(changes);
    watches_.notify(changes);
    while (!waiters_.empty() && waiters_.front().index <= changes.index()) {
      const Waiter waiter = std::move(waiters_.front());
      waiters_.pop_front();
      waiter.callback({});
    }
  }
}

void Store::roll_back(const Error& why) {
  index_ = unsaved_.front().index() - 1;
  for (; !unsaved_.empty(); unsaved_.pop_back()) {
    unsaved_.back().undo(state_);
  }
  const std::deque<Waiter> failed = std::exchange(waiters_, {});
  const Error error =
      failure("the server could not store the change, so nothing was changed: {}", why.message);
  observers_.rolled_back(error);
  for (const Waiter& waiter : failed) {
    waiter.callback(error);
  }
}

Transaction::Transaction(Store& store) : store_(store), changes_(store.index_ + 1) {
  BERTH_ASSERT(!store_.in_transaction_);
  store_.in_transaction_ = true;
}

Transaction::~Transaction() {
  if (committed_) return;
  changes_.undo(store_.state_);
  store_.in_transaction_ = false;
}

void Transaction::commit() {
  BERTH_ASSERT(!committed_);
  committed_ = true;
  store_.in_transaction_ = false;
  if (!changes_.empty()) store_.accept(std::move(changes_));
}

}  // namespace berth::store
