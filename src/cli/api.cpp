#include "cli/api.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "model/namespace.hpp"

namespace berth::cli {
namespace {

constexpr size_t max_message_width = 32'000;

ErrorKind kind_of_status(int status) {
  switch (status) {
    case 401:
    case 403:
      return ErrorKind::forbidden;
    case 404:
      return ErrorKind::not_found;
    case 409:
      return ErrorKind::conflict;
    case 413:
      return ErrorKind::too_large;
    case 429:
    case 502:
    case 503:
    case 504:
      return ErrorKind::unavailable;
    default:
      return status >= 500 ? ErrorKind::internal : ErrorKind::invalid;
  }
}

std::string header(const Response& response, std::string_view name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

struct Indexed {
  uint64_t create_index = 0;
};
BOOST_DESCRIBE_STRUCT(Indexed, (), (create_index))

}  // namespace

Error refusal(const Response& response) {
  const std::string_view said = clip(trim(response.body), max_message_width);
  const ErrorKind kind = kind_of_status(response.status);
  // A page of HTML comes from a proxy or from some other server, and explains nothing here.
  if (said.empty() || said.starts_with('<')) {
    return make_error(kind, "the agent's address answered with HTTP status {}", response.status);
  }
  return {kind, std::string(said)};
}

Target Target::operator/(std::string_view segment) const {
  Target longer = *this;
  longer.path_ += "/" + percent_encode(segment);
  return longer;
}

Target Target::with(std::string_view name, std::string_view value) const {
  Target longer = *this;
  if (value.empty()) return longer;
  longer.query_ += fmt::format("{}{}={}", query_.empty() ? '?' : '&', name, percent_encode(value));
  return longer;
}

Api Api::in_namespace(std::string name) const {
  Api scoped = *this;
  if (!name.empty()) scoped.scope_.namespace_ = std::move(name);
  return scoped;
}

Api Api::in_region(std::string name) const {
  Api scoped = *this;
  if (!name.empty()) scoped.scope_.region = std::move(name);
  return scoped;
}

Api Api::with_header(std::string_view name, std::string value) const {
  Api scoped = *this;
  if (!value.empty()) scoped.scope_.headers[std::string(name)] = std::move(value);
  return scoped;
}

std::string_view Api::current_namespace() const {
  return scope_.namespace_.empty() ? default_namespace : scope_.namespace_;
}

Result<Reply> Api::put(const Target& target, std::string body) const {
  return send("PUT", target, std::move(body), {});
}

Status Api::stream(const Target& target, const Sink& sink) const {
  const Result<Reply> reply = send("GET", target, "", sink);
  if (!reply) return reply.error();
  return {};
}

Request Api::request(std::string method, const Target& target, std::string body) const {
  Request request{.method = std::move(method),
                  .target = target.with("namespace", scope_.namespace_).with("region", scope_.region).text(),
                  .headers = scope_.headers,
                  .body = std::move(body)};
  if (!request.body.empty()) request.headers["content-type"] = "application/json";
  return request;
}

Result<Reply> Api::send(std::string method, const Target& target, std::string body, const Sink& sink) const {
  Result<Response> response = transport_(request(std::move(method), target, std::move(body)), sink);
  if (!response) return response.error();
  if (response->status / 100 != 2) return refusal(*response);
  return Reply{.body = std::move(response->body),
               .index = static_cast<uint64_t>(parse_integer(header(*response, "x-nomad-index")).value_or(0)),
               .next_token = header(*response, "x-nomad-nexttoken")};
}

Result<std::string> newest_first(std::string_view json) {
  const auto indexes = decode<std::vector<Indexed>>(json);
  if (!indexes) return indexes.error();
  auto items = decode<std::vector<RawJson>>(json);
  if (!items) return items.error();

  std::multimap<uint64_t, RawJson, std::greater<>> by_index;
  for (size_t i = 0; i < items->size(); ++i) {
    by_index.emplace((*indexes)[i].create_index, std::move((*items)[i]));
  }
  std::ranges::transform(by_index, items->begin(), [](auto& item) { return std::move(item.second); });
  return to_json(*items);
}

}  // namespace berth::cli
