#include "probes/http_question.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "net/http_syntax.hpp"

namespace berth::probes {
namespace {

constexpr uint16_t http_port = 80;
constexpr uint16_t https_port = 443;

// What is already percent-encoded stays as it is.
std::string as_request_target(std::string_view path) {
  path = path.substr(0, path.find('#'));
  std::string target = path.starts_with('/') ? "" : "/";
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    target += byte > ' ' && byte < 0x7f ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return target;
}

bool has_header(const HttpQuestion& question, std::string_view name) {
  return std::ranges::any_of(question.headers, [&](const auto& header) {
    return equal_ignoring_case(header.first, name) && !header.second.empty();
  });
}

// `location` is what follows "//". Another host gets none of the check's headers, which may hold secrets.
Result<HttpQuestion> moved_to(HttpQuestion question, Security security, std::string_view location) {
  const std::string_view authority = location.substr(0, location.find_first_of("/?#"));
  Result<net::HostPort> server =
      net::parse_host_port(authority, security == Security::none ? http_port : https_port);
  if (!server) return server.error().within("cannot follow the redirect");
  if (server->host != question.target.server.host) {
    question.headers.clear();
    question.target.server_name.clear();
  }
  question.target.server = *std::move(server);
  question.target.security = security;
  question.path = as_request_target(location.substr(authority.size()));
  return question;
}

}  // namespace

HttpQuestion first_question(const client::OfferedCheck& check) {
  const ServiceCheck& spec = check.spec;
  return {target_of(check, equal_ignoring_case(spec.protocol, "https") ? Security::tls : Security::none),
          spec.method.empty() ? "GET" : spec.method, as_request_target(spec.path), spec.header, spec.body};
}

Result<std::string> request_of(const HttpQuestion& question) {
  Request request{question.method, question.path, {}, question.body};
  if (!has_header(question, "user-agent")) request.headers["User-Agent"] = "Berth check";
  // A Request has one value for each name. Further ones get lines of their own.
  std::string repeated;
  for (const auto& [name, values] : question.headers) {
    for (const std::string& value : values) {
      if (!request.headers.emplace(name, value).second) net::append_headers(repeated, {{name, value}});
    }
  }
  const Result<std::string> head = net::request_head({.server = question.target.server}, request);
  if (!head) return head.error();
  return fmt::format("{}{}Connection: close\r\n{}\r\n{}", *head, repeated, net::length_header(request),
                     request.body);
}

bool is_redirect(int status) {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

Result<HttpQuestion> redirected(HttpQuestion question, int status, std::string_view location) {
  if (status != 307 && status != 308) {
    if (question.method != "HEAD") question.method = "GET";
    question.body.clear();
  }
  const size_t delimiter = location.find_first_of(":/?#");
  if (delimiter != std::string_view::npos && location[delimiter] == ':') {
    const std::string scheme = to_lower(location.substr(0, delimiter + 3));
    if (scheme != "http://" && scheme != "https://") {
      return invalid("cannot follow the redirect to {}", quote(location));
    }
    return moved_to(std::move(question), scheme == "http://" ? Security::none : Security::tls,
                    location.substr(scheme.size()));
  }
  if (location.starts_with("//")) return moved_to(question, question.target.security, location.substr(2));

  std::string base = question.path.substr(0, question.path.find('?'));
  if (!location.starts_with('?')) base.resize(location.starts_with('/') ? 0 : base.rfind('/') + 1);
  question.path = as_request_target(base.append(location));
  return question;
}

}  // namespace berth::probes
