#include "peers/membership.hpp"

namespace berth::peers {
namespace {

Status take_admission(const Table& table, const Admission& admission) {
  const std::string& own = table.record.charter.cluster;
  if (!own.empty() && own != admission.charter.cluster) return failure("it belongs to another cluster");
  // The key comes first, so that every server which counts towards the cluster's size has it.
  if (Status stored = table.site.replace_key(admission.wrapping_key.data); !stored) return stored;
  Record record = table.record;
  record.charter = admission.charter;
  return table.save(record);
}

}  // namespace

Result<Admission> admission_from(const Table& table) {
  if (table.site.key_digest() != table.record.charter.key_digest)
    return failure("the server that was asked has lost the cluster's wrapping.key");
  const Result<std::string> key = table.site.key();
  if (!key) return key.error();
  return Admission{table.record.charter, {*key}};
}

Subscription apply_to(const Table& table, const std::string& server_id,
                      std::function<void(Result<Admission>)> done) {
  auto lifetime = std::make_shared<Lifetime>();
  const auto take = [&table, done = std::move(done)](const Result<Admission>& admission) {
    const Status taken = admission ? take_admission(table, *admission) : admission.error();
    done(taken ? admission : taken.error().within("cannot join the cluster"));
  };
  table.roster.send(server_id, request_for(Application{table.record.id}),
                    receiving<Admission>(table.executor, lifetime->guard(take)));
  return Subscription([lifetime]() mutable { lifetime.reset(); });
}

std::string who_admits(const Table& table) {
  const std::string& own = table.record.charter.cluster;
  for (const Peer& peer : table.roster.peers()) {
    if (peer.is_alive && peer.card.admits && (own.empty() || own == peer.card.cluster)) return peer.card.id;
  }
  return "";
}

}  // namespace berth::peers
