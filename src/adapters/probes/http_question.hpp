#pragma once

#include <string>
#include <string_view>

#include "probes/dialer.hpp"

// What an HTTP check asks, at first and after each redirect. Pure.
namespace berth::probes {

struct HttpQuestion {
  Target target;
  std::string method;
  std::string path;  // With its query.
  Map<StringList> headers;
  std::string body;
};

HttpQuestion first_question(const client::OfferedCheck& check);

// The bytes to send.
Result<std::string> request_of(const HttpQuestion& question);

bool is_redirect(int status);
Result<HttpQuestion> redirected(HttpQuestion question, int status, std::string_view location);

}  // namespace berth::probes
