#include "client/disk_fetch.hpp"

#include <utility>

#include "client/server_call.hpp"

namespace berth::client {

using Kind = DiskFetch::Outcome::Kind;

DiskFetch::DiskFetch(const Surroundings& surroundings, const std::string& source, const std::string& alloc_id,
                     std::function<void()> began, std::function<void(Outcome)> ended)
    : executor_(surroundings.executor()),
      sink_(surroundings.dependencies.disk_transfers->unpack(alloc_id)),
      began_(std::move(began)),
      ended_(std::move(ended)) {
  step_ = ask_server(
      surroundings, fmt::format("/v1/client/allocation/{}/snapshot?handover=true", percent_encode(source)),
      std::bind_front(&DiskFetch::on_answer, this), std::bind_front(&DiskFetch::on_piece, this));
}

void DiskFetch::cancel() {
  if (!outcome_) conclude({Kind::failed, "cancelled"});
}

void DiskFetch::on_piece(std::string piece, std::function<void()> more) {
  if (began_) std::exchange(began_, nullptr)();
  writing_ = true;
  sink_->write(std::move(piece), [this, more = std::move(more)](const Status& written) {
    writing_ = false;
    if (outcome_) return conclude(*outcome_);
    written ? more() : conclude({Kind::failed, written.error().message});
  });
}

void DiskFetch::on_answer(Result<Response> answer) {
  if (!answer) return conclude({began_ ? Kind::unreachable : Kind::failed, answer.error().message});
  if (answer->status == 404) return conclude({Kind::gone, ""});
  if (answer->status == 409) return conclude({Kind::not_yet, ""});
  if (answer->status == 410) return conclude({Kind::never_used, answer->body});
  if (answer->status == 503) return conclude({Kind::unreachable, answer->body});
  if (answer->status != 200) return conclude({Kind::failed, answer->body});
  if (writing_) return conclude({Kind::failed, "the answer ended out of turn"});

  writing_ = true;
  sink_->finish([this](const Status& whole) {
    writing_ = false;
    conclude(whole ? Outcome{Kind::received, ""} : Outcome{Kind::failed, whole.error().message});
  });
}

void DiskFetch::conclude(Outcome outcome) {
  outcome_ = std::move(outcome);
  step_ = {};
  if (!writing_) step_ = executor_.after(0s, [ended = std::move(ended_), last = *outcome_] { ended(last); });
}

}  // namespace berth::client
