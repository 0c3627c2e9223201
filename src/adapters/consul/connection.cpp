#include "consul/connection.hpp"

#include <optional>
#include <utility>

#include "base/text.hpp"

namespace berth::consul {

Result<net::AsyncHttpClient> http_client_for(net::EventLoop& loop, const Connection& connection) {
  constexpr std::string_view plain = "http://";
  std::string_view address = trim(connection.address);
  // Whoever asks for TLS must not have the token sent in the clear.
  if (connection.ssl && to_lower(address).starts_with(plain)) address.remove_prefix(plain.size());
  const bool secure = connection.ssl || to_lower(address).starts_with("https://");
  Result<net::AsyncHttpClient> client =
      net::AsyncHttpClient::create(loop, address, secure ? std::optional(connection.tls) : std::nullopt);
  return client ? client : client.error().within("consul");
}

Result<Api> connect(net::EventLoop& loop, const Connection& connection) {
  const Result<net::AsyncHttpClient> client = http_client_for(loop, connection);
  if (!client) return client.error();
  const net::CallLimits limits{.connect_time = connection.timeout, .total_time = connection.timeout};
  const auto send = [http = *client, limits](Request request, std::function<void(Result<Response>)> done) {
    return http.send(std::move(request), limits, std::move(done));
  };
  return Api(send, client->address(), connection.credentials);
}

}  // namespace berth::consul
