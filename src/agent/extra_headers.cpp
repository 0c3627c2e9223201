#include "agent/extra_headers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/values.hpp"

namespace berth::agent {
namespace {

class HeaderAdder final : public Responder {
 public:
  HeaderAdder(std::shared_ptr<Responder> inner, Ref<Headers> headers)
      : inner_(std::move(inner)), headers_(std::move(headers)) {}

  void send(Response response) override { inner_->send(extended(std::move(response))); }
  void begin(Response head) override { inner_->begin(extended(std::move(head))); }
  void write(std::string piece, std::function<void()> more) override {
    inner_->write(std::move(piece), std::move(more));
  }
  void end() override { inner_->end(); }
  void read(std::function<void(std::string)> received) override { inner_->read(std::move(received)); }
  void abort() override { inner_->abort(); }
  void on_abandoned(std::function<void()> callback) override { inner_->on_abandoned(std::move(callback)); }

 private:
  Response extended(Response response) const {
    for (const auto& extra : *headers_) {
      const auto same = [&](const auto& header) { return equal_ignoring_case(header.first, extra.first); };
      if (std::ranges::none_of(response.headers, same)) response.headers.insert(extra);
    }
    return response;
  }

  std::shared_ptr<Responder> inner_;
  Ref<Headers> headers_;
};

}  // namespace

Handler with_extra_headers(Handler handler, Headers headers) {
  if (headers.empty()) return handler;
  return [handler = std::move(handler), shared = share(std::move(headers))](
             Request request, std::shared_ptr<Responder> responder) {
    handler(std::move(request), std::make_shared<HeaderAdder>(std::move(responder), shared));
  };
}

}  // namespace berth::agent
