#include "probes/dialer.hpp"

#include "net/tcp.hpp"

namespace berth::probes {

Target target_of(const client::OfferedCheck& check, Security security) {
  return {{check.address, static_cast<uint16_t>(check.port)},
          security,
          !check.spec.tls_skip_verify,
          check.spec.tls_server_name};
}

Subscription Dialer::dial(const Target& target, Done done) {
  const auto finish = [server = target.server,
                       done = std::move(done)](Result<std::unique_ptr<net::Stream>> stream) {
    stream ? done(std::move(stream)) : done(stream.error().within("cannot connect to " + to_string(server)));
  };
  const auto step = std::make_shared<Subscription>();
  *step = net::connect_tcp(loop_, target.server, [this, target, finish, next = step.get()](auto stream) {
    if (!stream || target.security == Security::none) return finish(std::move(stream));
    const auto tls = tls_for(target);
    if (!tls) return finish(tls.error());
    const std::string& name = target.server_name.empty() ? target.server.host : target.server_name;
    *next = (*tls)->secure(loop_, *std::move(stream), name, finish);
  });
  return Subscription([step] { *step = {}; });
}

Result<std::shared_ptr<const net::TlsClient>> Dialer::tls_for(const Target& target) {
  std::shared_ptr<const net::TlsClient>& context = contexts_[{target.security, target.verify}];
  if (context) return context;
  auto made = net::TlsClient::create(
      {.verify = target.verify, .offers_http2 = target.security == Security::tls_for_http2});
  if (made) context = *made;
  return made;
}

}  // namespace berth::probes
