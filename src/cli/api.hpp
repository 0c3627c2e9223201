#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/json.hpp"
#include "base/result.hpp"
#include "runtime/exchange.hpp"

namespace berth::cli {

// A path and query. Everything but the constructor's argument is percent-encoded.
class Target {
 public:
  explicit Target(std::string_view path) : path_(path) {}

  Target operator/(std::string_view segment) const;
  // Sets a parameter, unless the value is empty.
  Target with(std::string_view name, std::string_view value) const;
  Target with_flag(std::string_view name, bool on) const { return with(name, on ? "true" : ""); }

  std::string text() const { return path_ + query_; }

 private:
  std::string path_;
  std::string query_;
};

// A successful answer.
struct Reply {
  std::string body;
  uint64_t index = 0;
  std::string next_token;
};

// A decoded answer, with the JSON that it came from.
template <class T>
struct Fetched {
  T value;
  std::string json;
};

// Takes a body piece by piece, and returns false to stop.
using Sink = std::function<bool(std::string_view piece)>;

// Carries one request to the agent. With a sink, the body of a 2xx answer goes there.
using Transport = std::function<Result<Response>(const Request&, const Sink&)>;

// What accompanies every request. Empty values are left out.
struct Scope {
  std::string namespace_;
  std::string region;
  Headers headers;
};

template <class T>
Result<T> decode(std::string_view json) {
  Result<T> value = from_json<T>(json);
  if (!value) return failure("the agent's answer cannot be read: {}", value.error().message);
  return value;
}

// For an answer whose status is not 2xx.
Error refusal(const Response& response);

// The agent's HTTP API. A status other than 2xx is an Error of the matching kind, in the agent's
// words; `unavailable` means that asking again may help. Copies share one connection.
class Api {
 public:
  Api(Transport transport, Scope scope) : transport_(std::move(transport)), scope_(std::move(scope)) {}

  Api in_namespace(std::string name) const;
  Api in_region(std::string name) const;
  // `name` is in lower case.
  Api with_header(std::string_view name, std::string value) const;
  std::string_view current_namespace() const;

  Result<Reply> get(const Target& target) const { return send("GET", target, "", {}); }
  Result<Reply> put(const Target& target, std::string body) const;
  Result<Reply> remove(const Target& target) const { return send("DELETE", target, "", {}); }
  Status stream(const Target& target, const Sink& sink) const;

  // What would be sent, for a caller that makes its own connection.
  Request request(std::string method, const Target& target, std::string body = "") const;
  // Sends it as it is. Any status is a Response.
  Result<Response> exchange(const Request& request, const Sink& sink) const {
    return transport_(request, sink);
  }

  template <class T>
  Result<Fetched<T>> fetch(const Target& target) const {
    Result<Reply> reply = get(target);
    if (!reply) return reply.error();
    Result<T> value = decode<T>(reply->body);
    if (!value) return value.error();
    return Fetched<T>{*std::move(value), std::move(reply->body)};
  }

 private:
  Result<Reply> send(std::string method, const Target& target, std::string body, const Sink& sink) const;

  Transport transport_;
  Scope scope_;
};

template <class T>
Result<T> decode(const Result<Reply>& reply) {
  if (!reply) return reply.error();
  return decode<T>(reply->body);
}

// Reorders a JSON array by falling CreateIndex, as Nomad's command line shows lists.
Result<std::string> newest_first(std::string_view json);

}  // namespace berth::cli
