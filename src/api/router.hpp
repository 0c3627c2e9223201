#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "runtime/exchange.hpp"

namespace berth::acl {
struct Caller;
}

namespace berth::api {

// What the gate and a route tell each other of one call.
struct Access {
  Ref<acl::Caller> caller;  // Null where ACLs are off. It is kept up to date while the call lasts.
  std::string object;       // For the audit log, where the path does not tell them.
  std::string namespace_;
};

// One request that has been matched to a route. Cheap to copy into a callback.
class Call {
 public:
  struct Parsed {
    Request request;
    std::string id;
    std::multimap<std::string, std::string, std::less<>> query;
  };

  Call(std::shared_ptr<const Parsed> parsed, std::shared_ptr<Responder> responder)
      : parsed_(std::move(parsed)), responder_(std::move(responder)) {}

  const Request& request() const { return parsed_->request; }
  // For work on another thread, which must not hold the responder.
  Ref<Request> shared_request() const { return {parsed_, &parsed_->request}; }
  const std::shared_ptr<Responder>& responder() const { return responder_; }

  // The part of the path that stood for {id}, decoded.
  const std::string& id() const { return parsed_->id; }

  bool has(std::string_view parameter) const { return parsed_->query.contains(parameter); }
  // "" if absent, and the first if it is repeated.
  std::string text(std::string_view parameter) const;
  std::vector<std::string> texts(std::string_view parameter) const;
  // A parameter with no value counts as true.
  Result<bool> flag(std::string_view parameter, bool fallback = false) const;
  Result<int64_t> integer(std::string_view parameter, int64_t fallback = 0) const;

  // Null where ACLs are off.
  const acl::Caller* caller() const { return access_ ? access_->caller.get() : nullptr; }
  // For what an answer may show; see acl::Need. Only on the executor's thread.
  bool may(std::string_view capability, std::string_view namespace_ = "", std::string_view name = "") const;
  // Tells the audit log what the call is about.
  void note_object(std::string object, std::string namespace_ = "") const;

  // For the gate.
  const std::shared_ptr<Access>& access() const { return access_; }
  Call through(std::shared_ptr<Responder> responder, std::shared_ptr<Access> access) const;

  // An empty body counts as {}.
  template <class T>
  Result<T> body() const {
    return from_json<T>(request().body.empty() ? std::string_view("{}") : request().body);
  }

  // Honours ?pretty.
  void reply_json(std::string json, Headers headers = {}, int status = 200) const;
  void fail(const Error& error) const { responder_->send(error_response(error)); }

 private:
  std::shared_ptr<const Parsed> parsed_;
  std::shared_ptr<Responder> responder_;
  std::shared_ptr<Access> access_;
};

// PUT and POST mean the same throughout the API.
enum class Verb { get, put, remove };

struct Route {
  Verb verb;
  // As in "/v1/job/{id}/summary". An {id} may contain slashes; the longest fixed text wins.
  std::string_view pattern;
  // The ACL capabilities that it needs, as acl::Need has them, with spaces between; "" for none.
  // access/demands.cpp says for which namespace or name.
  std::string_view capability;
  std::function<void(const Call&)> handle;
  // If set, the calls that it turns down go to the fallback.
  std::function<bool(const Call&)> takes;
  bool needs_leader = false;  // A read that no follower can serve, even with ?stale. No write can be.
};

inline Route for_leader(Route route) {
  route.needs_leader = true;
  return route;
}

using Routes = std::vector<Route>;

// Stands before every route, and has it handle the call or answers itself. The route stays where it is.
using Gate = std::function<void(const Route&, const Call&)>;

class Router {
 public:
  void add(Routes routes);

  // Takes the requests that no route matches. Without one they get 404 or 405.
  void set_fallback(Handler fallback) { fallback_ = std::move(fallback); }

  void set_gate(Gate gate) { gate_ = std::move(gate); }
  void handle(Request request, std::shared_ptr<Responder> responder) const;

  const Routes& routes() const { return routes_; }

 private:
  Routes routes_;
  Handler fallback_;
  Gate gate_;
};

}  // namespace berth::api
