#include "api/access/client_authority.hpp"

#include <map>
#include <utility>
#include <vector>

#include "api/access/demands.hpp"
#include "client/server_call.hpp"

namespace berth::api {
namespace {

constexpr size_t most_known_tokens = 1024;
constexpr Duration token_lookup_patience = 3s;
constexpr Duration stream_review_interval = 1s;

Result<Ref<acl::Caller>> caller_in(const Result<Response>& response) {
  if (!response || response->status >= 500) {
    return make_error(ErrorKind::unavailable, "cannot check the token: {}",
                      response ? trim(response->body) : response.error().message);
  }
  if (response->status == 403) return Error{ErrorKind::forbidden, response->body};
  if (response->status != 200)
    return acl::denial("this agent enforces ACLs, but its server says: " + response->body);
  Result<acl::Caller> caller = from_json<acl::Caller>(response->body);
  if (!caller) return failure("cannot check the token: the server's answer cannot be read");
  return share(*std::move(caller));
}

class ClientAuthority final : public Authority {
 public:
  ClientAuthority(Executor& executor, ClientAuthoritySetup setup)
      : executor_(executor), setup_(std::move(setup)) {}

  bool is_enforcing() const override { return setup_.is_enforcing(); }

  void identify(const Request& request, Identified done) override {
    const std::string token = presented_token(request.headers);
    if (tokens_.size() >= most_known_tokens && !tokens_.contains(token))
      std::erase_if(tokens_, [](const auto& entry) { return entry.second.waiting.empty(); });
    KnownToken& known = tokens_[token];
    if (holds(known, setup_.token_ttl)) return done(known.caller);
    known.waiting.push_back(std::move(done));
    if (known.waiting.size() == 1) ask(token, known);
  }

  Whereabouts whereabouts() const override { return {setup_.find_allocation}; }

  Status authorize(const Route& route, const Call& call) const override {
    return check_access(route, call, whereabouts());
  }

  Subscription watch(const acl::Caller& /*caller*/, std::function<void()> changed) override {
    return executor_.after(stream_review_interval, std::move(changed));
  }

 private:
  struct KnownToken {
    Ref<acl::Caller> caller;
    Instant heard_at;
    std::vector<Identified> waiting;
    Subscription question;
    Subscription deadline;
  };

  bool holds(const KnownToken& known, Duration greatest_age) const {
    return known.caller && executor_.now() - known.heard_at < greatest_age &&
           known.caller->expires.value_or(Timestamp::max()) > executor_.wall_time();
  }

  void ask(const std::string& token, KnownToken& known) {
    Request request{.method = "GET", .target = std::string(acl::caller_path), .relayed = true};
    if (!token.empty()) request.headers["x-nomad-token"] = token;
    known.question =
        client::call_server(executor_, setup_.server, std::move(request),
                            [this, token](const Result<Response>& response) { take(token, response); });
    known.deadline = executor_.after(token_lookup_patience, [this, token] {
      take(token, Error{ErrorKind::unavailable, "no server answered in time"});
    });
  }

  void take(const std::string& token, const Result<Response>& response) {
    Result<Ref<acl::Caller>> caller = caller_in(response);
    auto entry = tokens_.extract(token);
    const KnownToken before = std::exchange(entry.mapped(), {});
    KnownToken& known = entry.mapped();
    if (caller) {
      known = {*caller, executor_.now()};
    } else if (caller.error().kind == ErrorKind::unavailable &&
               holds(before, setup_.token_ttl + outage_grace)) {
      known = {before.caller, before.heard_at};
      caller = before.caller;
    }
    if (known.caller) tokens_.insert(std::move(entry));
    for (const Identified& done : before.waiting) {
      done(caller);
    }
  }

  Executor& executor_;
  ClientAuthoritySetup setup_;
  std::map<std::string, KnownToken> tokens_;
};

}  // namespace

std::shared_ptr<Authority> client_authority(Executor& executor, ClientAuthoritySetup setup) {
  return std::make_shared<ClientAuthority>(executor, std::move(setup));
}

}  // namespace berth::api
