#include "consul/connection.hpp"

#include <optional>
#include <utility>

#include "base/text.hpp"
#include "net/async_http.hpp"

namespace berth::consul {

Result<Api> connect(net::EventLoop& loop, const Connection& connection) {
  constexpr std::string_view plain = "http://";
  std::string_view address = trim(connection.address);
  // Whoever asks for TLS must not have the token sent in the clear.
  if (connection.ssl && to_lower(address).starts_with(plain)) address.remove_prefix(plain.size());
  const bool secure = connection.ssl || to_lower(address).starts_with("https://");
  const Result<net::AsyncHttpClient> client =
      net::AsyncHttpClient::create(loop, address, secure ? std::optional(connection.tls) : std::nullopt);
  if (!client) return client.error().within("consul");

  const net::CallLimits limits{.connect_time = connection.timeout, .total_time = connection.timeout};
  const auto send = [http = *client, limits](Request request, std::function<void(Result<Response>)> done) {
    return http.send(std::move(request), limits, std::move(done));
  };
  return Api(send, client->address(), connection.credentials);
}

}  // namespace berth::consul
