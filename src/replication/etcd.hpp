#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "runtime/lifetime.hpp"

// What Berth needs of etcd.
//
// Each `done` runs once, later, unless the subscription ends first. An error of the kind `unavailable`
// means that no answer came, so a change may yet be made. Any other is etcd's refusal.
namespace berth::replication {

struct Pair {
  std::string key;
  std::string value;
};

struct KeyRange {
  std::string first;
  std::string end;  // Not included. Empty for the one key.
};

struct Read {
  KeyRange keys;
  int64_t revision = 0;     // Zero for the latest.
  int64_t limit = 0;        // Zero for none.
  bool is_current = false;  // Otherwise the member answers alone, and may be behind.
};

struct Page {
  int64_t revision = 0;  // The member's latest.
  std::vector<Pair> pairs;
  bool has_more = false;
};

// By key. No value stands for a key that does not exist.
using Values = std::map<std::string, std::optional<std::string>>;

// One transaction. It is linearizable even if it changes nothing.
struct Update {
  Values expected;
  std::vector<Pair> puts;
  std::vector<KeyRange> deletions;
};

struct Verdict {
  bool is_applied = false;
  Values found;  // Of the expected keys, if it was not.
};

template <class T>
using Answer = std::function<void(Result<T>)>;
using Done = std::function<void(Status)>;

class KeyValue {
 public:
  virtual ~KeyValue() = default;

  virtual Subscription read(const Read& read, Answer<Page> done) = 0;
  virtual Subscription update(const Update& update, Duration patience, Answer<Verdict> done) = 0;
  // Every put from `revision` on, in order. `ended` runs last, if the watch breaks.
  virtual Subscription watch(const KeyRange& keys, int64_t revision, std::function<void(Pair)> put,
                             std::function<void(Error)> ended) = 0;
};

struct MemberStatus {
  uint64_t id = 0;
  uint64_t leader = 0;  // Zero while it knows of none.
  bool is_learner = false;
  int64_t revision = 0;
  int64_t file_bytes = 0;
  int64_t used_bytes = 0;
  bool is_out_of_space = false;
};

struct Member {
  uint64_t id = 0;
  std::string server_id;
  bool is_learner = false;
  bool operator==(const Member&) const = default;
};

// One member of an etcd cluster.
class EtcdMember : public KeyValue {
 public:
  virtual Subscription status(Answer<MemberStatus> done) = 0;

  // As this member has applied them.
  virtual Subscription members(Answer<std::vector<Member>> done) = 0;
  // Gives all members. etcd takes one learner at a time.
  virtual Subscription add_learner(const std::string& server_id, Answer<std::vector<Member>> done) = 0;
  // Refused until the learner has caught up.
  virtual Subscription promote(uint64_t member_id, Done done) = 0;
  virtual Subscription remove(uint64_t member_id, Done done) = 0;

  virtual Subscription compact(int64_t revision, Done done) = 0;
  // The member answers nothing meanwhile.
  virtual Subscription defragment(Done done) = 0;
  virtual Subscription clear_space_alarm(uint64_t member_id, Done done) = 0;
};

}  // namespace berth::replication
