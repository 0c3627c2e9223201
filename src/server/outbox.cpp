#include "server/outbox.hpp"

#include <algorithm>
#include <utility>

namespace berth::server {
namespace {

// A message and its answers cost far more than an allocation in it. So other work slows the outbox, but no
// further than to 10,000 nodes in six seconds. With none, slices follow each other at once.
constexpr Duration pace_when_busy = std::chrono::microseconds(600);
constexpr int64_t fewest_in_a_slice = 8;
constexpr int64_t most_in_a_slice = 128;

}  // namespace

AssignmentDraft& Outbox::draft_for(uint64_t session_id, protocol::Channel& channel) {
  const auto [letter, is_new] = letters_.try_emplace(session_id, Letter{&channel});
  if (is_new) turns_.push_back(session_id);
  if (!std::exchange(is_sending_, true)) context_.executor.post(lifetime_.guard([this] { send_some(); }));
  return letter->second.draft;
}

void Outbox::welcome(uint64_t session_id, protocol::Channel& channel,
                     std::vector<protocol::Message> greetings, protocol::Assignments all) {
  const bool has_volumes = !all.grants.empty();
  draft_for(session_id, channel) = AssignmentDraft(std::move(all));
  letters_.at(session_id).greetings = std::move(greetings);
  if (has_volumes) turns_.push_front(session_id);  // Its lease is running out.
}

void Outbox::flush(uint64_t session_id) {
  auto letter = letters_.extract(session_id);
  if (!letter) return;
  auto& [channel, greetings, draft] = letter.mapped();
  for (const protocol::Message& greeting : greetings) {
    channel->send(greeting);
  }
  channel->send(std::move(draft).finish(), jobs_);
}

void Outbox::send_some() {
  is_sending_ = false;
  const Instant now = context_.executor.now();
  const int64_t earned = (now - std::exchange(last_sent_, now)) / pace_when_busy;
  for (int64_t left = std::clamp(earned, fewest_in_a_slice, most_in_a_slice); left > 0 && !turns_.empty();
       --left) {
    const uint64_t session_id = turns_.front();
    turns_.pop_front();
    flush(session_id);
  }
  if (turns_.empty()) {
    jobs_ = {};
    return;
  }
  is_sending_ = true;
  const auto go_on = lifetime_.guard([this] { send_some(); });
  // The reports that come back would make the next group larger still.
  if (!context_.store.is_backed_up()) return context_.executor.post_behind_input(go_on);
  pause_ = context_.executor.after(pace_when_busy * fewest_in_a_slice, go_on);
}

}  // namespace berth::server
