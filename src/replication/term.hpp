#pragma once

#include <functional>
#include <memory>

#include "base/random.hpp"
#include "replication/chunks.hpp"
#include "replication/insistence.hpp"
#include "replication/layout.hpp"
#include "replication/settings.hpp"

namespace berth::replication {

std::string new_tag(Random& random);

// Writes the log for as long as the leader key holds this server's claim. Every transaction depends on that.
class Term final : public SharedLog {
 public:
  struct Callbacks {
    // The whole state. It is asked for inside append(), and is then as that entry leaves it.
    std::function<std::vector<StorageWrite>()> base;
    // Once, and last. It must not destroy the term.
    std::function<void(const Error&)> lost;
  };

  // `marks` have this server's claim, and the state has every entry.
  Term(Executor& executor, Random& random, KeyValue& etcd, const Settings& settings, Marks marks,
       Callbacks callbacks);

  // For an empty log, before all else: makes the present state its first base.
  void found(std::function<void()> done);

  void append(std::vector<StorageWrite> writes, std::function<void(Status)> done) override;

  // The last entry that is known to be committed.
  Position position() const { return position_of(head_); }

 private:
  // An entry or a base on its way to etcd.
  struct Upload {
    std::shared_ptr<Packer> packer;
    std::string tag;
    uint64_t chunks = 0;
    uint64_t bytes = 0;
    // Of the next chunk.
    std::function<std::string(const Upload&)> key;
    // Adds to the last chunk's transaction what makes the whole count.
    std::function<void(const Upload&, Update&)> complete;
    Done done;
    Subscription step;
  };

  void send_next_chunk(Upload& upload);
  void send_chunk(Upload& upload, std::string chunk);
  bool is_base_due() const;
  void store_base(std::vector<StorageWrite> writes, Done done);
  Subscription transact(Update update, Done done);
  void beat_later();
  void lose(const Error& why);

  Executor& executor_;
  Random& random_;
  KeyValue& etcd_;
  const Settings& settings_;
  Layout layout_;
  Callbacks callbacks_;
  Marks marks_;
  Head head_;
  uint64_t bytes_at_next_base_ = 0;
  bool is_storing_base_ = false;
  bool is_lost_ = false;
  Upload entry_;
  Upload base_;
  Subscription beat_;
  Subscription rival_;
  Lifetime lifetime_;
};

}  // namespace berth::replication
