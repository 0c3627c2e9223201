#include "api/access/passage.hpp"

namespace berth::api {

std::shared_ptr<Responder> Passage::finish() {
  watch_ = {};
  return std::exchange(is_over_, true) ? nullptr : caller_;
}

void Passage::close(const Error& why) {
  if (is_over_) return;
  const auto abandoned = abandoned_.lock();
  has_begun_ ? abort() : send(error_response(why));
  if (abandoned && *abandoned) (*abandoned)();
}

void Passage::send(Response response) {
  const auto caller = finish();
  if (!caller) return;
  if (observer_ && !has_begun_) observer_(response);
  caller->send(std::move(response));
}

void Passage::begin(Response head) {
  if (is_over_) return;
  has_begun_ = true;
  if (observer_) observer_(head);
  caller_->begin(std::move(head));
}

void Passage::write(std::string piece, std::function<void()> more) {
  if (!is_over_) caller_->write(std::move(piece), std::move(more));
}

void Passage::end() {
  if (const auto caller = finish()) caller->end();
}

void Passage::read(std::function<void(std::string)> received) {
  if (!is_over_) caller_->read(std::move(received));
}

void Passage::abort() {
  if (const auto caller = finish()) caller->abort();
}

void Passage::on_abandoned(std::function<void()> callback) {
  if (is_over_) return;
  const auto shared = std::make_shared<std::function<void()>>(std::move(callback));
  abandoned_ = shared;
  caller_->on_abandoned([shared] {
    if (*shared) (*shared)();
  });
}

}  // namespace berth::api
