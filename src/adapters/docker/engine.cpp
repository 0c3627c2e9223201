#include "docker/engine.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include <unistd.h>

#include "base/json.hpp"
#include "base/text.hpp"

namespace berth::docker {
namespace {

using ApiVersion = std::pair<int64_t, int64_t>;

constexpr ApiVersion oldest_version{1, 41};
constexpr size_t max_message_bytes = 2048;

struct Refusal {
  std::string message;
};
BOOST_DESCRIBE_STRUCT(Refusal, (), (message))

struct Component {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(Component, (), (name))

struct VersionReply {
  std::string version;
  std::string api_version;
  std::string min_api_version;
  std::vector<Component> components;
};
BOOST_DESCRIBE_STRUCT(VersionReply, (), (version, api_version, min_api_version, components))

std::optional<ApiVersion> parse_version(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() < 2) return std::nullopt;
  const auto major = parse_integer(parts[0]);
  const auto minor = parse_integer(parts[1]);
  if (!major || !minor) return std::nullopt;
  return ApiVersion{*major, *minor};
}

ErrorKind kind_of(int status) {
  switch (status) {
    case 400:
      return ErrorKind::invalid;
    case 401:
    case 403:
      return ErrorKind::forbidden;
    case 404:
      return ErrorKind::not_found;
    case 409:
      return ErrorKind::conflict;
    default:
      return ErrorKind::internal;
  }
}

Engine::Done decoding(Engine::Done done) {
  return [done = std::move(done)](Result<Response> response) {
    if (!response) return done(Error{ErrorKind::unavailable, response.error().message});
    const int status = response->status;
    if (status / 100 != 2 && status != 304 && status != 101) return done(engine_error(*response));
    done(std::move(response));
  };
}

std::string process_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Endpoint choose_endpoint(const Options& options, bool is_root,
                         const std::function<std::string(const char*)>& variable) {
  if (!options.endpoint.empty()) return {options.endpoint, options.tls};
  if (options.flavor == Flavor::podman) {
    const std::string own = is_root ? "" : variable("XDG_RUNTIME_DIR");
    return {fmt::format("unix://{}/podman/podman.sock", own.empty() ? "/run" : own)};
  }
  Endpoint endpoint{variable("DOCKER_HOST")};
  if (endpoint.address.empty()) return {"unix:///var/run/docker.sock"};
  if (const std::string folder = variable("DOCKER_CERT_PATH"); !folder.empty()) {
    endpoint.tls = {.cert = folder + "/cert.pem", .key = folder + "/key.pem", .ca = folder + "/ca.pem"};
    endpoint.verify = !variable("DOCKER_TLS_VERIFY").empty();
  }
  return endpoint;
}

Result<std::string> negotiate_version(std::string_view oldest_of_engine, std::string_view newest_of_engine) {
  const std::optional<ApiVersion> newest = parse_version(newest_of_engine);
  if (!newest) return failure("the engine gives {} as its API version", quote(newest_of_engine));
  if (*newest < oldest_version) {
    return failure("the engine speaks API version {}, and {}.{} (Docker 20.10) or later is needed",
                   newest_of_engine, oldest_version.first, oldest_version.second);
  }
  const ApiVersion chosen =
      std::max(oldest_version, parse_version(oldest_of_engine).value_or(oldest_version));
  return fmt::format("{}.{}", chosen.first, chosen.second);
}

Error engine_error(const Response& response) {
  const Result<Refusal> refusal = from_json<Refusal>(response.body);
  const std::string_view message = trim(refusal ? refusal->message : response.body);
  if (message.empty()) return make_error(kind_of(response.status), "HTTP status {}", response.status);
  return {kind_of(response.status), std::string(message.substr(0, max_message_bytes))};
}

Result<std::unique_ptr<Engine>> Engine::create(net::EventLoop& loop, const Options& options) {
  Endpoint endpoint = choose_endpoint(options, geteuid() == 0, process_variable);
  std::optional<net::TlsOptions> tls;
  if (!endpoint.tls.cert.empty() || !endpoint.tls.ca.empty()) {
    tls = {.ca_file = endpoint.tls.ca,
           .cert_file = endpoint.tls.cert,
           .key_file = endpoint.tls.key,
           .verify = endpoint.verify};
  }
  Result<net::AsyncHttpClient> client = net::AsyncHttpClient::create(loop, endpoint.address, tls);
  if (!client) return client.error().within(fmt::format("the endpoint of {}", driver_name(options.flavor)));
  return std::unique_ptr<Engine>(
      new Engine(std::move(endpoint), *std::move(client), options.request_timeout));
}

Engine::Engine(Endpoint endpoint, net::AsyncHttpClient client, Duration request_timeout)
    : endpoint_(std::move(endpoint)), client_(std::move(client)), request_timeout_(request_timeout) {}

Subscription Engine::identify(std::function<void(Result<EngineIdentity>)> done) {
  auto answered = [this, done = std::move(done)](Result<Response> response) {
    if (!response) return done(response.error());
    const Result<VersionReply> reply = from_json<VersionReply>(response->body);
    if (!reply) return done(failure("{} does not speak Docker's API", client_.address()));
    const Result<std::string> version = negotiate_version(reply->min_api_version, reply->api_version);
    if (!version) return done(version.error());
    version_prefix_ = "/v" + *version;
    const auto is_podman = [](const Component& part) { return part.name.starts_with("Podman"); };
    done(EngineIdentity{reply->version, std::ranges::any_of(reply->components, is_podman)});
  };
  return client_.send({"GET", "/version"}, {.total_time = request_timeout_}, decoding(std::move(answered)));
}

Subscription Engine::call(Request request, Done done) const {
  return call(std::move(request), request_timeout_, std::move(done));
}

Subscription Engine::call(Request request, Duration time_limit, Done done) const {
  return client_.send(prepared(std::move(request)), {.total_time = time_limit}, decoding(std::move(done)));
}

std::unique_ptr<net::HttpCall> Engine::open(Request request, const net::CallLimits& limits,
                                            net::HttpCallbacks callbacks, net::HttpSends sends) const {
  callbacks.ended = decoding(std::move(callbacks.ended));
  return client_.open(prepared(std::move(request)), limits, std::move(callbacks), sends);
}

Request Engine::prepared(Request request) const {
  request.target.insert(0, version_prefix_);
  if (!request.body.empty()) request.headers.try_emplace("content-type", "application/json");
  return request;
}

}  // namespace berth::docker
