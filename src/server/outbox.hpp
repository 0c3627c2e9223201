#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "protocol/channel.hpp"
#include "protocol/codec.hpp"
#include "server/assignment_draft.hpp"
#include "server/context.hpp"

namespace berth::server {

// Assignments that are durable and wait for their turn. The busier the server, the more of them reach a node
// in one message. Sending them in slices also paces the reports that answer them.
class Outbox {
 public:
  explicit Outbox(const Context& context) : context_(context) {}

  // What `channel` will be sent soon. The channel must last until then, or until drop().
  AssignmentDraft& draft_for(uint64_t session_id, protocol::Channel& channel);

  // For a node that has just joined: `greetings`, and then all that it is to run.
  void welcome(uint64_t session_id, protocol::Channel& channel, std::vector<protocol::Message> greetings,
               protocol::Assignments all);

  // Sends what waits for that session now, ahead of a message that must not overtake it.
  void flush(uint64_t session_id);
  void drop(uint64_t session_id) { letters_.erase(session_id); }

 private:
  struct Letter {
    protocol::Channel* channel = nullptr;
    std::vector<protocol::Message> greetings;
    AssignmentDraft draft;
  };

  void send_some();

  const Context& context_;
  std::unordered_map<uint64_t, Letter> letters_;
  std::deque<uint64_t> turns_;  // A session may have had its letter since.
  protocol::JobTexts jobs_;
  bool is_sending_ = false;
  Instant last_sent_;
  Subscription pause_;
  Lifetime lifetime_;
};

}  // namespace berth::server
