#include "api/browser_guard.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace berth::api {
namespace {

std::string_view header_in(const Request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

// Over plain HTTP, a browser's GET may have neither Origin nor Sec-Fetch-Site. A page can change User-Agent,
// but cannot remove Accept-Language. Node.js sends that too, and a Sec-Fetch-Mode that no page can forge.
bool is_from_browser(const Request& request) {
  const Headers& headers = request.headers;
  return headers.contains("origin") || headers.contains("sec-fetch-site") ||
         (headers.contains("accept-language") && !headers.contains("sec-fetch-mode")) ||
         header_in(request, "user-agent").find("Gecko") != std::string_view::npos;
}

// Nomad's API collects garbage on a GET too.
bool changes_something(const Request& request) {
  const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  return request.method != "GET" || request.headers.contains("upgrade") ||
         (path.starts_with("/v1/client/") && path.ends_with("/gc"));
}

std::string_view authority_of(std::string_view origin) {
  const size_t scheme_end = origin.find("://");
  return scheme_end == std::string_view::npos ? "" : origin.substr(scheme_end + 3);
}

std::string name_in(std::string_view authority) {
  std::string_view name = authority.substr(0, authority.find(':'));
  if (name.ends_with('.')) name.remove_suffix(1);
  return to_lower(name);
}

bool is_own_host(std::string_view host, const BrowserRules& rules) {
  const std::string name = name_in(host);
  const bool is_address = name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string::npos;
  return is_address || name == "localhost" || name.ends_with(".localhost") ||
         name == name_in(authority_of(rules.allowed_origin)) ||
         std::ranges::any_of(rules.own_names, std::bind_front(equal_ignoring_case, name));
}

// The origin "null" is that of any page in a sandbox, so it cannot be allowed.
bool is_allowed_origin(std::string_view origin, const BrowserRules& rules) {
  return !authority_of(origin).empty() && equal_ignoring_case(origin, rules.allowed_origin);
}

bool is_own_page(const Request& request) {
  const std::string_view site = header_in(request, "sec-fetch-site");
  if (!site.empty()) return site == "same-origin" || site == "none";
  const std::string_view authority = authority_of(header_in(request, "origin"));
  return !authority.empty() && equal_ignoring_case(authority, header_in(request, "host"));
}

bool is_preflight(const Request& request) {
  return request.method == "OPTIONS" && request.headers.contains("access-control-request-method");
}

Response answer_preflight(const Request& request) {
  Response response{204};
  response.headers["Access-Control-Allow-Methods"] = header_in(request, "access-control-request-method");
  response.headers["Access-Control-Allow-Headers"] = header_in(request, "access-control-request-headers");
  return response;
}

// A page cannot give a WebSocket a header, and a query is apt to be logged. So its token comes as a protocol.
void take_offered_token(Request& request) {
  constexpr std::string_view offer = "berth, berth.token.";
  const auto protocols = request.headers.find("sec-websocket-protocol");
  if (protocols == request.headers.end() || !protocols->second.starts_with(offer)) return;
  request.headers.try_emplace("x-nomad-token", protocols->second.substr(offer.size()));
  protocols->second = "berth";
}

}  // namespace

Status judge_browser(const Request& request, const BrowserRules& rules) {
  if (!is_from_browser(request)) return {};
  const std::string_view host = header_in(request, "host");
  if (rules.checks_host && !is_own_host(host, rules)) {
    return make_error(ErrorKind::forbidden,
                      "a browser may not reach this agent as {}; use its IP address or HTTPS, or name that "
                      "origin as Access-Control-Allow-Origin in http_api_response_headers",
                      quote(host));
  }
  const std::string_view origin = header_in(request, "origin");
  if (is_own_page(request) || is_allowed_origin(origin, rules)) return {};

  // An image or a link sends no Origin, and its page cannot see the answer.
  const bool only_reads = is_preflight(request) ? header_in(request, "access-control-request-method") == "GET"
                                                : !changes_something(request);
  const bool has_origin = request.headers.contains("origin");
  if (only_reads && (!has_origin || rules.allowed_origin == "*")) return {};
  return make_error(ErrorKind::forbidden, "a page from {} may not {} this agent",
                    has_origin ? quote(origin) : "another site", only_reads ? "read from" : "act on");
}

Handler guard_against_pages(Handler handler, BrowserRules rules) {
  return [handler = std::move(handler), rules = std::move(rules)](Request request,
                                                                  std::shared_ptr<Responder> responder) {
    if (const Status passed = judge_browser(request, rules); !passed) {
      return responder->send(error_response(passed.error()));
    }
    if (is_preflight(request)) return responder->send(answer_preflight(request));
    // It is judged here. A node that the request goes on to knows nothing of this agent's rules.
    request.headers.erase("origin");
    take_offered_token(request);
    handler(std::move(request), std::move(responder));
  };
}

}  // namespace berth::api
