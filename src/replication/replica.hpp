#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "replication/reader.hpp"
#include "replication/term.hpp"

namespace berth::replication {

// How well placed a server is to lead.
enum class Standing : uint8_t {
  cut_off,   // Its etcd member has no majority.
  eligible,  // It takes over from a leader that has gone silent.
  favoured,  // Its member leads etcd, so it takes over at once.
};

// One server's part in the log: it follows, bids for the leader key, and writes while it holds that.
//
// A bid is a compare-and-set, and counts when the bidder reads it back in the log's order. By then it has
// every entry that an earlier leader can ever commit. Timing decides only who bids, never what is safe.
class Replica {
 public:
  struct Callbacks {
    std::function<Status(const WriteSource&)> adopt;
    std::function<Status(const WriteSource&)> follow;
    std::function<std::vector<StorageWrite>()> base;
    std::function<bool()> may_found;  // Whether this server's state may begin an empty log.
    std::function<void(SharedLog&)> lead;
    std::function<void(const Error&)> stand_down;
    // Whether that server says that it leads. A full etcd takes no beats.
    std::function<bool(const std::string& server_id)> claims_to_lead;
    std::function<void()> changed;  // leader() or has_state() has a new answer.
  };

  Replica(Executor& executor, Random& random, KeyValue& etcd, Settings settings, Callbacks callbacks);

  // Again and again, since the end of a term forgets it.
  void set_standing(Standing standing);
  // Ends its term, if it has one, and bids no more.
  void retire();

  // Nothing unless it is believed to be at work. It is this server only between lead() and stand_down().
  const std::optional<Claim>& leader() const { return leader_; }
  bool has_state() const { return has_state_; }
  bool is_log_empty() const;
  // Since the leader was last seen to write.
  Duration silence() const { return term_ ? 0s : executor_.now() - last_sign_; }
  // What keeps it from reading the log, if anything.
  std::string fault() const { return reader_ ? reader_->fault() : ""; }

 private:
  void begin_reading(std::optional<Position> taken);
  void review();
  bool should_bid(const Marks& marks) const;
  void bid(const Marks& marks);
  void begin_term();
  void end_term(const Error& why);
  void announce(std::optional<Claim> leader);

  Executor& executor_;
  Random& random_;
  KeyValue& etcd_;
  Settings settings_;
  Layout layout_;
  Callbacks callbacks_;
  Standing standing_ = Standing::cut_off;
  bool is_retired_ = false;
  bool has_state_ = false;
  bool is_serving_ = false;  // Between lead() and stand_down().
  std::string tag_;          // Of its bids. A term uses it up.
  std::optional<Claim> leader_;
  Instant last_sign_;
  Instant next_bid_;
  std::optional<Reader> reader_;  // It has one of these two at any time.
  std::optional<Term> term_;
  Subscription bid_;
  Subscription change_;
  Subscription review_;
};

}  // namespace berth::replication
