#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replication/etcd.hpp"
#include "runtime/executor.hpp"

namespace berth::testing {

// An etcd cluster's keys with their history, and its limit on a request's size.
class FakeEtcd {
 public:
  struct Put {
    int64_t revision = 0;
    replication::Pair pair;
  };

  int64_t revision() const { return revision_; }
  // Zero for the latest.
  std::vector<replication::Pair> range(const replication::KeyRange& keys, int64_t revision = 0) const;
  Result<replication::Verdict> apply(const replication::Update& update);
  void compact() { compact(revision_); }
  void compact(int64_t revision) { compacted_ = std::max(compacted_, revision); }

  // As with a quota: the next update that puts is applied and yet fails, and later ones only fail.
  bool is_nearly_full = false;
  bool is_full = false;

 private:
  friend class FakeEtcdClient;

  // For what no client can cancel.
  void later(Executor& executor, Duration delay, std::function<void()> callback);
  std::optional<std::string> value_at(const std::string& key, int64_t revision) const;

  int64_t revision_ = 1;
  int64_t compacted_ = 0;
  std::map<std::string, std::map<int64_t, std::optional<std::string>>> history_;
  std::vector<Put> puts_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, std::function<void()>> watchers_;
  std::map<uint64_t, Subscription> under_way_;
};

// One server's way to it. What has been sent arrives even if the client is destroyed.
class FakeEtcdClient final : public replication::KeyValue {
 public:
  struct Fate {
    Duration there = 1ms;
    Duration back = 1ms;
    bool arrives = true;
    bool is_answered = true;
  };

  FakeEtcdClient(Executor& executor, FakeEtcd& etcd) : executor_(executor), etcd_(etcd) {}

  // Its member then stays where it is, and answers only what needs no majority.
  void cut_off() { frozen_at_ = frozen_at_.value_or(etcd_.revision()); }
  void cut_off_at(int64_t revision) { frozen_at_ = revision; }
  void heal();
  bool is_cut_off() const { return frozen_at_.has_value(); }

  Subscription read(const replication::Read& read, replication::Answer<replication::Page> done) override;
  Subscription update(const replication::Update& update, Duration patience,
                      replication::Answer<replication::Verdict> done) override;
  Subscription watch(const replication::KeyRange& keys, int64_t revision,
                     std::function<void(replication::Pair)> put, std::function<void(Error)> ended) override;

  std::function<Fate(const replication::Update&)> fate = [](const replication::Update&) { return Fate(); };

 private:
  struct Watch;

  Executor& executor_;
  FakeEtcd& etcd_;
  std::optional<int64_t> frozen_at_;
};

}  // namespace berth::testing
