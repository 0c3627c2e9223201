#include "api/access/authority.hpp"

namespace berth::api {

std::string presented_token(const Headers& headers) {
  constexpr std::string_view scheme = "bearer ";
  if (const auto own = headers.find("x-nomad-token"); own != headers.end() && !trim(own->second).empty())
    return std::string(trim(own->second));
  const auto authorization = headers.find("authorization");
  if (authorization == headers.end()) return "";
  const std::string_view value = authorization->second;
  if (!equal_ignoring_case(value.substr(0, scheme.size()), scheme)) return "";
  return std::string(trim(value.substr(scheme.size())));
}

}  // namespace berth::api
