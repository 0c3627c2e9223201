#pragma once

#include <string>
#include <vector>

#include "runtime/exchange.hpp"

// A browser sends requests for any page to any address that it can reach, with the user's client certificate.
namespace berth::api {

struct BrowserRules {
  // The operator's Access-Control-Allow-Origin: one origin that may do anything, "*" to let all read, or "".
  std::string allowed_origin;
  // Without TLS nothing proves that a name in the Host header is ours, and not a stranger's that points here.
  bool checks_host = true;
  std::vector<std::string> own_names;  // Besides IP addresses and localhost.
};

// Callers that are not browsers always pass.
Status judge_browser(const Request& request, const BrowserRules& rules);

// `handler` for the requests that pass. It also answers the preflights of pages that are allowed.
Handler guard_against_pages(Handler handler, BrowserRules rules);

}  // namespace berth::api
