#pragma once

#include <functional>
#include <string>
#include <utility>

#include "base/json.hpp"
#include "base/result.hpp"
#include "runtime/exchange.hpp"
#include "runtime/lifetime.hpp"

namespace berth::consul {

struct Credentials {
  std::string token;
  std::string basic_auth;  // "user:password"
};

void add_credentials(Request& request, const Credentials& credentials);
Error refusal_in(const Response& response, const Credentials& credentials);

// Calls to the HTTP API of one Consul agent. Each `done` runs once, later, unless its subscription ends.
//
// An error of the kind `unavailable` means that no answer came, so a write may have happened. Any other is
// Consul's refusal, in its own words but without the credentials.
class Api {
 public:
  using Transport = std::function<Subscription(Request, std::function<void(Result<Response>)>)>;

  Api(Transport transport, std::string address, Credentials credentials = {});

  template <class Reply>
  Subscription get(std::string target, std::function<void(Result<Reply>)> done) const {
    return send({"GET", std::move(target)}, [done = std::move(done)](const Result<std::string>& body) {
      if (!body) return done(body.error());
      Result<Reply> reply = from_json<Reply>(*body);
      done(reply ? std::move(reply) : failure("the answer is not in the form of Consul's API"));
    });
  }

  Subscription put(std::string target, std::string json, std::function<void(Status)> done) const;

  // For messages.
  const std::string& address() const { return address_; }

 private:
  Subscription send(Request request, std::function<void(Result<std::string>)> done) const;

  Transport transport_;
  std::string address_;
  Credentials credentials_;
};

}  // namespace berth::consul
