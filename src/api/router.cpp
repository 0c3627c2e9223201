#include "api/router.hpp"

#include <algorithm>
#include <optional>

#include "acl/caller.hpp"

namespace berth::api {
namespace {

constexpr std::string_view placeholder = "{id}";

std::optional<Verb> verb_of(std::string_view method) {
  if (method == "GET" || method == "HEAD") return Verb::get;
  if (method == "PUT" || method == "POST") return Verb::put;
  if (method == "DELETE") return Verb::remove;
  return std::nullopt;
}

// What stood for {id} ("" if the pattern has none), or nothing if the path does not match.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  const size_t at = pattern.find(placeholder);
  if (at == std::string_view::npos)
    return pattern == path ? std::optional<std::string_view>("") : std::nullopt;
  const std::string_view before = pattern.substr(0, at);
  const std::string_view after = pattern.substr(at + placeholder.size());
  if (path.size() <= before.size() + after.size() || !path.starts_with(before) || !path.ends_with(after)) {
    return std::nullopt;
  }
  return path.substr(before.size(), path.size() - before.size() - after.size());
}

Result<std::string> decode_text(std::string_view encoded) {
  Result<std::string> text = percent_decode(encoded);
  if (text && text->find('\0') != std::string::npos)
    return invalid("{} contains a NUL character", quote(encoded));
  return text;
}

Status parse_query(std::string_view query, Call::Parsed& parsed) {
  const std::string spaced = replace_all(query, "+", " ");
  for (const std::string_view pair : split(spaced, '&')) {
    if (pair.empty()) continue;
    const size_t equals = std::min(pair.find('='), pair.size());
    Result<std::string> name = decode_text(pair.substr(0, equals));
    Result<std::string> value = decode_text(pair.substr(std::min(equals + 1, pair.size())));
    if (!name || !value) return name ? value.error() : name.error();
    parsed.query.emplace(std::move(*name), std::move(*value));
  }
  return {};
}

}  // namespace

std::string Call::text(std::string_view parameter) const {
  const auto [first, end] = parsed_->query.equal_range(parameter);
  return first == end ? "" : first->second;
}

std::vector<std::string> Call::texts(std::string_view parameter) const {
  std::vector<std::string> found;
  for (auto [next, end] = parsed_->query.equal_range(parameter); next != end; ++next) {
    found.push_back(next->second);
  }
  return found;
}

Result<bool> Call::flag(std::string_view parameter, bool fallback) const {
  if (!has(parameter)) return fallback;
  const std::string written = text(parameter);
  const std::optional<bool> value = written.empty() ? true : parse_bool(written);
  if (!value) return invalid("the parameter {} must be true or false, not {}", parameter, quote(written));
  return *value;
}

Result<int64_t> Call::integer(std::string_view parameter, int64_t fallback) const {
  const std::string written = text(parameter);
  if (written.empty()) return fallback;
  const std::optional<int64_t> value = parse_integer(written);
  if (!value) return invalid("the parameter {} must be a whole number, not {}", parameter, quote(written));
  return *value;
}

bool Call::may(std::string_view capability, std::string_view namespace_, std::string_view name) const {
  return caller() == nullptr || acl::allows(*caller(), capability, namespace_, name);
}

void Call::note_object(std::string object, std::string namespace_) const {
  if (!access_) return;
  access_->object = std::move(object);
  access_->namespace_ = std::move(namespace_);
}

Call Call::through(std::shared_ptr<Responder> responder, std::shared_ptr<Access> access) const {
  Call call(parsed_, std::move(responder));
  call.access_ = std::move(access);
  return call;
}

void Call::reply_json(std::string json, Headers headers, int status) const {
  const Result<bool> pretty = flag("pretty");
  const bool indented = pretty && *pretty && !json.empty();
  Response response = json_response(indented ? indent_json(json) + "\n" : std::move(json));
  response.status = status;
  response.headers.merge(headers);
  responder_->send(std::move(response));
}

void Router::add(Routes routes) {
  std::ranges::move(routes, std::back_inserter(routes_));
}

void Router::handle(Request request, std::shared_ptr<Responder> responder) const {
  const std::string target = request.target;
  const size_t query_at = std::min(target.find('?'), target.size());
  const std::string_view path = std::string_view(target).substr(0, query_at);
  const std::optional<Verb> verb = verb_of(request.method);

  // The longest pattern is chosen first and the verb second, so that DELETE /v1/job/web/summary is
  // not taken to mean a job named "web/summary". Among equals, the one added first wins.
  std::string_view pattern;
  for (const Route& route : routes_) {
    if (route.pattern.size() > pattern.size() && match(route.pattern, path)) pattern = route.pattern;
  }
  const auto route =
      std::ranges::find_if(routes_, [&](const Route& r) { return r.pattern == pattern && r.verb == verb; });
  if (route == routes_.end()) {
    if (fallback_) return fallback_(std::move(request), std::move(responder));
    Response refusal = error_response(not_found("there is no route {}", quote(path)));
    if (!pattern.empty()) {
      refusal = error_response(invalid("{} does not take the method {}", pattern, quote(request.method)));
      refusal.status = 405;
    }
    return responder->send(std::move(refusal));
  }

  auto parsed = std::make_shared<Call::Parsed>();
  Result<std::string> id = decode_text(*match(pattern, path));
  const Status understood =
      id ? parse_query(target.substr(std::min(query_at + 1, target.size())), *parsed) : id.error();
  if (!understood) return responder->send(error_response(understood.error()));
  parsed->id = std::move(*id);
  parsed->request = std::move(request);
  const Call call(std::move(parsed), std::move(responder));
  if (route->takes && !route->takes(call)) return fallback_(call.request(), call.responder());
  gate_ ? gate_(*route, call) : route->handle(call);
}

}  // namespace berth::api
