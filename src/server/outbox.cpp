#include "server/outbox.hpp"

#include <utility>

namespace berth::server {

AssignmentDraft& Outbox::draft_for(uint64_t session_id, protocol::Channel& channel) {
  const auto [letter, is_new] = letters_.try_emplace(session_id, Letter{&channel});
  if (is_new) {
    turns_.push_back(session_id);
    work_.wake();
  }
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

bool Outbox::step() {
  if (turns_.empty()) {
    jobs_ = {};
    return false;
  }
  const uint64_t session_id = turns_.front();
  turns_.pop_front();
  flush(session_id);
  return true;
}

}  // namespace berth::server
