#include "support/fake_etcd.hpp"

#include <algorithm>

namespace berth::testing {
namespace {

using namespace replication;

constexpr size_t most_request_bytes = size_t{1536} << 10;

bool holds(const KeyRange& keys, const std::string& key) {
  return keys.end.empty() ? key == keys.first : keys.first <= key && key < keys.end;
}

Error no_answer() {
  return {ErrorKind::unavailable, "etcd: no answer in time"};
}

}  // namespace

void FakeEtcd::later(Executor& executor, Duration delay, std::function<void()> callback) {
  const uint64_t id = ++last_id_;
  under_way_[id] = executor.after(delay, [this, id, callback = std::move(callback)] {
    under_way_.erase(id);
    callback();
  });
}

std::optional<std::string> FakeEtcd::value_at(const std::string& key, int64_t revision) const {
  const auto versions = history_.find(key);
  if (versions == history_.end()) return std::nullopt;
  const auto later = versions->second.upper_bound(revision);
  return later == versions->second.begin() ? std::nullopt : std::prev(later)->second;
}

std::vector<Pair> FakeEtcd::range(const KeyRange& keys, int64_t revision) const {
  std::vector<Pair> pairs;
  for (auto key = history_.lower_bound(keys.first); key != history_.end() && holds(keys, key->first); ++key) {
    if (const auto value = value_at(key->first, revision > 0 ? revision : revision_))
      pairs.push_back({key->first, *value});
  }
  return pairs;
}

Result<Verdict> FakeEtcd::apply(const Update& update) {
  size_t bytes = 0;
  for (const Pair& pair : update.puts) {
    bytes += pair.key.size() + pair.value.size();
  }
  const Error no_space = failure("etcd: mvcc: database space exceeded");
  if (bytes > most_request_bytes) return failure("etcd: request is too large");
  if (is_full && bytes > 0) return no_space;

  Values found;
  for (const auto& [key, value] : update.expected) {
    found[key] = value_at(key, revision_);
  }
  if (found != update.expected) return Verdict{false, found};
  if (bytes == 0) return Verdict{true};

  ++revision_;
  for (const Pair& pair : update.puts) {
    history_[pair.key][revision_] = pair.value;
    puts_.push_back({revision_, pair});
  }
  for (const KeyRange& keys : update.deletions) {
    for (const Pair& pair : range(keys)) {
      history_[pair.key][revision_] = std::nullopt;
    }
  }
  for (const auto& [watch, wake] : watchers_) {
    wake();
  }
  is_full = std::exchange(is_nearly_full, false);
  return is_full ? Result<Verdict>(no_space) : Verdict{true};
}

void FakeEtcdClient::heal() {
  frozen_at_.reset();
  for (const auto& [watch, wake] : etcd_.watchers_) {
    wake();
  }
}

Subscription FakeEtcdClient::read(const Read& read, Answer<Page> done) {
  if (read.is_current && is_cut_off())
    return executor_.after(3s, std::bind_front(std::move(done), no_answer()));
  return executor_.after(1ms, [this, read, done = std::move(done)] {
    if (read.revision > 0 && read.revision < etcd_.compacted_) return done(no_answer());
    Page page{.revision = frozen_at_.value_or(etcd_.revision())};
    page.pairs = etcd_.range(read.keys, read.revision > 0 ? read.revision : page.revision);
    page.has_more = read.limit > 0 && std::ssize(page.pairs) > read.limit;
    if (page.has_more) page.pairs.resize(read.limit);
    done(std::move(page));
  });
}

Subscription FakeEtcdClient::update(const Update& update, Duration patience, Answer<Verdict> done) {
  const auto waiting = std::make_shared<Answer<Verdict>>(std::move(done));
  const auto answer = [waiting](const Result<Verdict>& verdict) {
    if (*waiting) std::exchange(*waiting, nullptr)(verdict);
  };
  const Fate chosen = fate(update);
  if (chosen.arrives && !is_cut_off()) {
    etcd_.later(executor_, chosen.there, [&executor = executor_, &etcd = etcd_, update, chosen, answer] {
      const Result<Verdict> verdict = etcd.apply(update);
      if (chosen.is_answered) etcd.later(executor, chosen.back, std::bind_front(answer, verdict));
    });
  }
  auto timeout =
      std::make_shared<Subscription>(executor_.after(patience, std::bind_front(answer, no_answer())));
  return Subscription([waiting, timeout] {
    *timeout = {};
    std::exchange(*waiting, nullptr);
  });
}

struct FakeEtcdClient::Watch {
  // One put at a time, since each may end the watch.
  void deliver() {
    is_due = false;
    const std::vector<FakeEtcd::Put>& puts = client.etcd_.puts_;
    for (; !client.is_cut_off() && next < puts.size(); ++next) {
      if (puts[next].revision < client.etcd_.compacted_) return std::exchange(ended, nullptr)(no_answer());
      if (!holds(keys, puts[next].pair.key)) continue;
      wake(0s);
      return std::function(put)(puts[next++].pair);
    }
  }

  void wake(Duration delay) {
    if (ended && !std::exchange(is_due, true)) timer = client.executor_.after(delay, [this] { deliver(); });
  }

  FakeEtcdClient& client;
  KeyRange keys;
  size_t next = 0;
  std::function<void(Pair)> put;
  std::function<void(Error)> ended;
  bool is_due = false;
  Subscription timer;
};

Subscription FakeEtcdClient::watch(const KeyRange& keys, int64_t revision, std::function<void(Pair)> put,
                                   std::function<void(Error)> ended) {
  const auto first = std::ranges::lower_bound(etcd_.puts_, revision > 0 ? revision : etcd_.revision() + 1, {},
                                              &FakeEtcd::Put::revision);
  auto watch = std::make_shared<Watch>(
      Watch{*this, keys, static_cast<size_t>(first - etcd_.puts_.begin()), std::move(put), std::move(ended)});
  const uint64_t id = ++etcd_.last_id_;
  etcd_.watchers_[id] = [watch = watch.get()] { watch->wake(1ms); };
  watch->wake(1ms);
  return Subscription([&etcd = etcd_, watch, id] { etcd.watchers_.erase(id); });
}

}  // namespace berth::testing
