#include "net/base_url.hpp"

#include <utility>

#include "base/text.hpp"
#include "runtime/exchange.hpp"

namespace berth::net {

Result<BaseUrl> parse_http_location(std::string_view text, uint16_t default_port) {
  BaseUrl url;
  std::string_view authority = text.substr(0, text.find('/'));
  url.prefix = text.substr(authority.size());
  while (url.prefix.ends_with('/')) {
    url.prefix.pop_back();
  }

  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    auto credentials = percent_decode(authority.substr(0, at));
    if (!credentials)
      return invalid("the user name or password in the address has a stray %; write it as %25");
    url.credentials = std::move(*credentials);
    if (url.credentials.find(':') == std::string::npos) url.credentials += ':';
    authority.remove_prefix(at + 1);
  }

  auto server = parse_host_port(authority, default_port);
  if (!server) return server.error();
  url.server = std::move(*server);
  return url;
}

Result<BaseUrl> parse_base_url(std::string_view text) {
  constexpr std::string_view separator = "://";
  text = trim(text);
  const size_t scheme_end = text.find(separator);
  if (scheme_end == std::string_view::npos) return parse_http_location(text);

  const std::string scheme = to_lower(text.substr(0, scheme_end));
  const std::string_view location = text.substr(scheme_end + separator.size());
  if (scheme == "http") return parse_http_location(location);
  if (scheme == "https") {
    constexpr uint16_t https_port = 443;
    Result<BaseUrl> url = parse_http_location(location, https_port);
    if (url) url->secure = true;
    return url;
  }
  if (scheme != "unix")
    return invalid("an address starts with http://, https:// or unix://, not with {}", quote(scheme));
  if (location.empty()) return invalid("unix:// must be followed by the path of a socket");
  return BaseUrl{.socket_path = std::string(location)};
}

std::string to_string(const BaseUrl& url) {
  if (!url.socket_path.empty()) return "unix://" + url.socket_path;
  return (url.secure ? "https://" : "http://") + to_string(url.server) + url.prefix;
}

}  // namespace berth::net
