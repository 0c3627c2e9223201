#include "vault/service.hpp"

#include <memory>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "net/async_http.hpp"
#include "vault/replies.hpp"

namespace berth::vault {
namespace {

// Making a key or a cloud's credentials can take Vault many seconds.
constexpr net::CallLimits call_limits{.connect_time = 5s, .total_time = 60s, .body_bytes = size_t{4} << 20};

std::string target_at(std::string_view path) {
  std::string target = "/v1";
  for (const std::string_view segment : split(path, '/')) {
    if (!segment.empty()) target += "/" + percent_encode(segment);
  }
  return target;
}

Request request_for(const tmpl::Query& query, const Mount& mount) {
  auto parameters = query.parameters;
  if (query.source == tmpl::Source::vault_list) parameters.emplace_back("list", "true");
  Request request{"GET", target_at(path_for(query, mount))};
  char separator = '?';
  for (const auto& [name, value] : parameters) {
    request.target +=
        fmt::format("{}{}={}", std::exchange(separator, '&'), percent_encode(name), percent_encode(value));
  }
  if (query.source == tmpl::Source::vault_read || query.source == tmpl::Source::vault_list) return request;
  request.method = "PUT";
  request.body = query.body.empty() ? "{}" : query.body;
  if (mount.is_versioned) request.body = fmt::format(R"({{"data":{}}})", request.body);
  return request;
}

template <class T>
auto reading(Result<T> (*read)(const std::string&), std::function<void(Result<T>)> done) {
  return [read, done = std::move(done)](const Result<std::string>& body) {
    done(body ? read(*body) : body.error());
  };
}

bool fits_in_header(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace

Result<Transport> connect(net::EventLoop& loop, const Connection& connection) {
  const std::string address = to_lower(trim(connection.address));
  const bool is_plain = address.starts_with("http://") || address.starts_with("unix://");
  const Result<net::AsyncHttpClient> client = net::AsyncHttpClient::create(
      loop, trim(connection.address), is_plain ? std::nullopt : std::optional(connection.tls));
  if (!client) return client.error().within("vault");
  return [http = *client](Request request, std::function<void(Result<Response>)> done) {
    return http.send(std::move(request), call_limits, std::move(done));
  };
}

Subscription Service::log_in(const std::string& namespace_, const std::string& role, const std::string& jwt,
                             Done<client::VaultToken> done) {
  StringMap body{{"jwt", jwt}};
  if (!role.empty() || !connection_.default_role.empty())
    body["role"] = role.empty() ? connection_.default_role : role;
  return call({"", namespace_},
              {"PUT", target_at("auth/" + connection_.auth_path + "/login"), {}, to_json(body)},
              reading(read_token, std::move(done)));
}

Subscription Service::renew_token(const client::VaultCaller& caller, Done<client::Term> done) {
  return call(caller, {"PUT", "/v1/auth/token/renew-self", {}, "{}"}, reading(read_renewal, std::move(done)));
}

Subscription Service::renew_lease(const client::VaultCaller& caller, const std::string& lease_id,
                                  Duration increment, Done<client::Term> done) {
  const StringMap body{{"lease_id", lease_id}, {"increment", fmt::format("{}s", increment / 1s)}};
  return call(caller, {"PUT", "/v1/sys/leases/renew", {}, to_json(body)},
              reading(read_renewal, std::move(done)));
}

Subscription Service::fetch(const client::VaultCaller& caller, const tmpl::Query& query,
                            Done<client::VaultSecret> done) {
  const auto step = std::make_shared<Subscription>();
  const auto with_mount = [this, weak = std::weak_ptr(step), caller, query,
                           done](const Result<std::string>& found) {
    // A token that may not see the mount is refused the secret too, and in clearer words.
    if (!found && found.error().kind == ErrorKind::unavailable) return done(found.error());
    const Mount mount = found ? read_mount(*found) : Mount();
    *weak.lock() =
        call(caller, request_for(query, mount), [this, query, mount, done](Result<std::string> body) {
          if (body) return done(read_secret(*std::move(body), query, mount, executor_.wall_time()));
          body.error().kind == ErrorKind::not_found ? done(client::VaultSecret()) : done(body.error());
        });
  };
  *step = call(caller, {"GET", target_at("sys/internal/ui/mounts/" + query.path)}, with_mount);
  return Subscription([step] { *step = {}; });
}

Subscription Service::describe(Done<StringMap> done) {
  // The status tells of sealing and standby, and the body is the same.
  return transport_({"GET", "/v1/sys/health"}, [done = std::move(done)](const Result<Response>& response) {
    done(response ? read_health(response->body) : response.error());
  });
}

Subscription Service::call(const client::VaultCaller& caller, Request request, Done<std::string> done) {
  if (!fits_in_header(caller.namespace_) || !fits_in_header(caller.token)) {
    return executor_.after(0s, [done = std::move(done), name = caller.namespace_] {
      done(invalid("the namespace {} or the token has a character that Vault cannot be sent", quote(name)));
    });
  }
  request.headers["x-vault-request"] = "true";
  if (!request.body.empty()) request.headers["content-type"] = "application/json";
  if (!caller.token.empty()) request.headers["x-vault-token"] = caller.token;
  if (!caller.namespace_.empty()) request.headers["x-vault-namespace"] = caller.namespace_;
  std::vector<std::string> secrets = secrets_in(request.body);
  secrets.push_back(caller.token);

  return transport_(std::move(request), [secrets, done = std::move(done)](Result<Response> response) {
    if (!response) return done(Error{ErrorKind::unavailable, response.error().message});
    if (response->status / 100 == 2) return done(std::move(response->body));
    done(refusal_in(*response, secrets));
  });
}

}  // namespace berth::vault
