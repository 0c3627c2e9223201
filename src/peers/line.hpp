#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "peers/calls.hpp"
#include "protocol/channel.hpp"

namespace berth::peers {

// This server's link to one address. It dials, greets again and again, and dials anew after any fault.
class Line {
 public:
  struct Callbacks {
    std::function<Greeting()> greeting;
    // Each answer or fault. If it returns an error, the link is dropped. It must not destroy the line.
    std::function<Status(const Result<Greeting>&)> heard;
  };

  Line(Executor& executor, Dialer& dialer, std::string address, Callbacks callbacks);

  const std::string& address() const { return address_; }
  // There is news: greets, or dials, without the usual pause.
  void hurry();
  void forward(Request request, std::shared_ptr<Responder> responder);

 private:
  void dial();
  void greet();
  void await_answer();
  void take(const Result<Greeting>& answer);
  void drop(const Error& why);
  void pause(Duration length);

  Executor& executor_;
  Dialer& dialer_;
  std::string address_;
  Callbacks callbacks_;
  std::unique_ptr<protocol::Channel> channel_;
  bool is_pausing_ = false;
  bool has_news_ = false;
  Subscription step_;
  std::optional<Lifetime> link_;
};

}  // namespace berth::peers
