#include "store/store.hpp"

#include "store/entries.hpp"
#include "store/persistence.hpp"

namespace berth::store {
namespace {

// An entry costs every etcd member far more than a change set in it does. So where writers are many, the
// next group is given a moment to grow.
constexpr size_t busy_group = 12;
constexpr Duration pause_when_busy = 5ms;

// In changed objects. So many take some 10 ms to store.
constexpr size_t large_group = 1000;

}  // namespace

Store::Store(Executor& executor, Storage& storage, Ref<Crypto> crypto, Observers observers)
    : executor_(executor), storage_(&storage), crypto_(std::move(crypto)), observers_(std::move(observers)) {}

Status Store::load() {
  const Result<uint64_t> index = load_state(*storage_, *crypto_, state_);
  if (!index) return index.error();
  durable_index_ = index_ = *index;
  return {};
}

void Store::when_durable(std::function<void(Status)> callback) {
  BERTH_ASSERT(!in_transaction_);
  if (log_ == nullptr && unsaved_.empty() && waiters_.empty()) return callback({});
  // A flush that is under way may have been committed before this call, and so proves nothing.
  waiters_.push_back({index_, log_ != nullptr ? round_ + 1 : 0, std::move(callback)});
  flush_soon();
}

bool Store::is_backed_up() const {
  return changes_in_next_group_ >= large_group;
}

void Store::stand_down(const Error& why) {
  storage_ = nullptr;
  log_ = nullptr;
  term_.emplace();
  flushing_ = false;
  for (const Waiter& waiter : undo_unsaved()) {
    waiter.callback(why);
  }
}

Status Store::follow(const WriteSource& entry) {
  BERTH_ASSERT(is_following());
  return apply_entry(entry, *crypto_, state_, [this](const ChangeSet& changes) {
    durable_index_ = index_ = changes.index();
    observers_.durable(changes);
    watches_.notify(changes);
  });
}

Status Store::adopt(const WriteSource& base) {
  BERTH_ASSERT(is_following());
  State other;
  const Result<uint64_t> index = read_base(base, *crypto_, other);
  if (!index) return index.error();
  ChangeSet changes(*index);
  changes.replace_all(state_, other);
  for_each_stored_type(
      [&]<class T>(std::type_identity<T>) { state_.set_table_index<T>(other.table<T>().index); });
  durable_index_ = index_ = *index;
  observers_.adopted(changes);
  watches_.notify(changes);
  return {};
}

std::vector<StorageWrite> Store::base() const {
  return base_for(state_, index_, crypto_);
}

void Store::accept(ChangeSet changes) {
  index_ = changes.index();
  changes_in_next_group_ += changes.size();
  observers_.changed(unsaved_.emplace_back(std::move(changes)));
  flush_soon();
}

// Posted after what the observers post, so a job and its placements share one sync.
void Store::flush_soon(Duration pause) {
  if (flushing_ || (unsaved_.empty() && (waiters_.empty() || log_ == nullptr))) return;
  flushing_ = true;
  const auto begin = term_->guard([this] { flush(); });
  if (pause == 0s) return executor_.post(begin);
  pause_ = executor_.after(pause, begin);
}

void Store::flush() {
  ++round_;
  open_next_group();
  auto done = term_->guard([this, count = unsaved_.size()](const Status& saved) {
    if (saved) {
      release(count);
    } else {
      roll_back(saved.error());
    }
    flushing_ = false;
    flush_soon(log_ != nullptr && count >= busy_group ? pause_when_busy : 0s);
  });
  if (log_ != nullptr) return log_->append(entry_for(unsaved_, state_, crypto_), std::move(done));
  storage_->commit(writes_for(unsaved_, state_, crypto_), std::move(done));
}

void Store::open_next_group() {
  changes_in_next_group_ = 0;
  if (relieved_) executor_.post(std::exchange(relieved_, nullptr));
}

void Store::release(size_t count) {
  release_waiters(durable_index_);
  for (; count > 0; --count) {
    const ChangeSet changes = std::move(unsaved_.front());
    unsaved_.pop_front();
    durable_index_ = changes.index();
    observers_.durable(changes);
    watches_.notify(changes);
    release_waiters(changes.index());
  }
}

void Store::release_waiters(uint64_t index) {
  while (!waiters_.empty() && waiters_.front().index <= index && waiters_.front().round <= round_) {
    const Waiter waiter = std::move(waiters_.front());
    waiters_.pop_front();
    waiter.callback({});
  }
}

std::deque<Store::Waiter> Store::undo_unsaved() {
  index_ = durable_index_;
  open_next_group();
  for (; !unsaved_.empty(); unsaved_.pop_back()) {
    unsaved_.back().undo(state_);
  }
  return std::exchange(waiters_, {});
}

void Store::roll_back(const Error& why) {
  const std::deque<Waiter> failed = undo_unsaved();
  const Error error =
      failure("the server could not store the change, so nothing was changed: {}", why.message);
  observers_.rolled_back(error);
  for (const Waiter& waiter : failed) {
    waiter.callback(error);
  }
}

Transaction::Transaction(Store& store, uint64_t least_index)
    : store_(store), changes_(std::max(store.index_ + 1, least_index)) {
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
  if (store_.is_following()) return changes_.undo(store_.state_);
  if (!changes_.empty()) store_.accept(std::move(changes_));
}

}  // namespace berth::store
