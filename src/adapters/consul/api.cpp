#include "consul/api.hpp"

#include <algorithm>

#include "base/base64.hpp"
#include "base/text.hpp"

namespace berth::consul {
namespace {

constexpr size_t max_message_bytes = 400;

ErrorKind kind_of(int status) {
  switch (status) {
    case 401:
    case 403:
      return ErrorKind::forbidden;
    case 404:
      return ErrorKind::not_found;
    case 429:
    case 502:
    case 503:
    case 504:
      return ErrorKind::unavailable;
    default:
      return ErrorKind::invalid;
  }
}

}  // namespace

// Whatever stands between us and Consul may echo a request's headers.
Error refusal_in(const Response& response, const Credentials& credentials) {
  std::string text(trim(response.body));
  const std::string& auth = credentials.basic_auth;
  for (const std::string& secret : {credentials.token, auth, base64_encode(auth)}) {
    if (!secret.empty()) text = replace_all(text, secret, "<redacted>");
  }
  text.resize(std::min(text.size(), max_message_bytes));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, ' ');
  return make_error(kind_of(response.status), "{}{}(HTTP {})", text, text.empty() ? "" : " ",
                    response.status);
}

void add_credentials(Request& request, const Credentials& credentials) {
  if (!credentials.token.empty()) request.headers["x-consul-token"] = credentials.token;
  if (const std::string& auth = credentials.basic_auth; !auth.empty()) {
    const bool has_password = auth.find(':') != std::string::npos;
    request.headers["authorization"] = "Basic " + base64_encode(has_password ? auth : auth + ":");
  }
}

Api::Api(Transport transport, std::string address, Credentials credentials)
    : transport_(std::move(transport)), address_(std::move(address)), credentials_(std::move(credentials)) {}

Subscription Api::put(std::string target, std::string json, std::function<void(Status)> done) const {
  Request request{"PUT", std::move(target), {{"content-type", "application/json"}}, std::move(json)};
  return send(std::move(request), [done = std::move(done)](const Result<std::string>& body) {
    done(body ? Status() : body.error());
  });
}

Subscription Api::send(Request request, std::function<void(Result<std::string>)> done) const {
  add_credentials(request, credentials_);
  return transport_(std::move(request), [this, done = std::move(done)](Result<Response> response) {
    if (!response) return done(Error{ErrorKind::unavailable, response.error().message});
    if (response->status / 100 != 2) return done(refusal_in(*response, credentials_));
    done(std::move(response->body));
  });
}

}  // namespace berth::consul
