#include "dns/name_server.hpp"

#include <utility>

namespace berth::dns {

void NameServer::serve(std::string_view message, Transport transport,
                       std::function<void(std::string)> reply) const {
  const std::optional<Query> query = read_query(message);
  if (!query) return reply("");
  const std::variant<Reply, ServiceName> meaning = interpret(zone_, *query);
  if (const auto* known = std::get_if<Reply>(&meaning)) return reply(write_reply(*query, *known, transport));

  const auto& service = std::get<ServiceName>(meaning);
  directory_(
      service.namespace_, service.name,
      [this, query = *query, service, transport, reply = std::move(reply)](Result<Registrations> found) {
        const Reply made = found ? answer(zone_, *query.question, service, std::move(*found), random_)
                                 : Reply{Code::server_failure};
        reply(write_reply(query, made, transport));
      });
}

}  // namespace berth::dns
