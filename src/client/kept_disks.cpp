#include "client/kept_disks.hpp"

#include "client/server_call.hpp"
#include "model/disk_claim.hpp"

namespace berth::client {

bool KeptDisks::is_wanted(const Allocation& alloc) const {
  const auto asked = questions_.find(alloc.id);
  return keeps_disk(group_of(alloc)) && (asked == questions_.end() || asked->second.wanted);
}

void KeptDisks::ask_about(const Allocation& alloc) {
  if (!keeps_disk(group_of(alloc)) || questions_.contains(alloc.id)) return;
  Question& question = questions_[alloc.id];
  const auto take_answer = [this, &question](const Result<Response>& answer) {
    question.answered = true;
    const Result<DiskClaim> claim = from_json<DiskClaim>(answer && answer->status == 200 ? answer->body : "");
    question.wanted = !claim || claim->awaited;
    if (!question.wanted) freed_();
  };
  question.call =
      ask_server(surroundings_, fmt::format("/v1/allocation/{}/disk", percent_encode(alloc.id)), take_answer);
}

void KeptDisks::ask_again() {
  std::erase_if(questions_, [](const auto& item) { return item.second.answered && item.second.wanted; });
}

}  // namespace berth::client
