#include "consul/reader.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace berth::consul {
namespace {

constexpr Duration longest_block = 10min;  // Consul's own limit.
constexpr Duration time_to_answer = 15s;

int64_t number_in(const Response& response, std::string_view header, int64_t otherwise) {
  const auto found = response.headers.find(header);
  return found == response.headers.end() ? otherwise : parse_integer(found->second).value_or(otherwise);
}

class Reader final : public client::ConsulReader {
 public:
  Reader(net::AsyncHttpClient http, Connection connection, const ReaderOptions& options)
      : http_(std::move(http)), connection_(std::move(connection)), options_(options) {}

  Subscription read(const std::string& target, uint64_t index,
                    std::function<void(Result<client::IndexedAnswer>)> done) override {
    const auto step = std::make_shared<Subscription>();
    const auto answered = [this, done](Result<Response> response) { done(answer_of(std::move(response))); };
    *step = send(target, index, options_.max_stale > 0s,
                 [this, weak = std::weak_ptr(step), target, answered](Result<Response> response) {
                   const int64_t lag_ms = response ? number_in(*response, "x-consul-lastcontact", 0) : 0;
                   if (lag_ms <= options_.max_stale / 1ms) return answered(std::move(response));
                   *weak.lock() = send(target, 0, false, answered);
                 });
    return Subscription([step] { *step = {}; });
  }

 private:
  Subscription send(std::string target, uint64_t index, bool may_be_stale,
                    std::function<void(Result<Response>)> done) const {
    const Duration block = index == 0 ? 0s : std::clamp<Duration>(options_.block_time, 1s, longest_block);
    if (index != 0) target += fmt::format("&index={}&wait={}ms", index, block / 1ms);
    if (may_be_stale) target += "&stale";
    Request request{"GET", std::move(target)};
    add_credentials(request, connection_.credentials);
    // Consul adds up to a sixteenth to the wait.
    const net::CallLimits limits{.connect_time = connection_.timeout,
                                 .total_time = block + block / 16 + time_to_answer};
    return http_.send(std::move(request), limits, std::move(done));
  }

  Result<client::IndexedAnswer> answer_of(Result<Response> response) const {
    if (!response) return Error{ErrorKind::unavailable, response.error().message};
    const bool found = response->status == 200;
    if (!found && response->status != 404) {
      Error refusal = refusal_in(*response, connection_.credentials);
      if (response->status == 500) refusal.kind = ErrorKind::unavailable;
      if (refusal.kind == ErrorKind::forbidden && !options_.uses_token)
        refusal.message += "; templates have no token unless the node sets template.use_client_consul_token";
      return refusal;
    }
    // An index of 0 would not block.
    const int64_t index = number_in(*response, "x-consul-index", -1);
    return client::IndexedAnswer{{found, found ? std::move(response->body) : ""},
                                 static_cast<uint64_t>(index < 0 ? 0 : std::max<int64_t>(index, 1))};
  }

  net::AsyncHttpClient http_;
  Connection connection_;
  ReaderOptions options_;
};

}  // namespace

Result<std::unique_ptr<client::ConsulReader>> make_reader(net::EventLoop& loop, Connection connection,
                                                          const ReaderOptions& options) {
  Result<net::AsyncHttpClient> http = http_client_for(loop, connection);
  if (!http) return http.error();
  if (!options.uses_token) connection.credentials.token.clear();
  return std::make_unique<Reader>(*std::move(http), std::move(connection), options);
}

}  // namespace berth::consul
