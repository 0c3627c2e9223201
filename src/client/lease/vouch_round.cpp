#include "client/lease/vouch_round.hpp"

#include "client/lease/peers.hpp"
#include "protocol/vouching.hpp"
#include "volumes/lease_rules.hpp"

namespace berth::client {
namespace {

bool bears_proof(const Result<Response>& answer, const std::string& expected) {
  if (!answer || answer->status != 200) return false;
  const Result<protocol::VouchReply> reply = from_json<protocol::VouchReply>(answer->body);
  return reply && protocol::is_same_proof(reply->proof, expected);
}

}  // namespace

VouchRound::VouchRound(const Dependencies& dependencies, const Identity& identity, LeaseOffer offer,
                       std::function<void(bool)> done)
    : offer_(std::move(offer)), done_(std::move(done)) {
  const std::string nonce = dependencies.random.uuid();
  for (const Peer& voucher : offer_.terms.vouchers) {
    const std::string key = protocol::ward_key(identity.secret_id, voucher.node_id, offer_.epoch);
    const protocol::VouchRequest request{voucher.node_id, identity.node_id, offer_.epoch, nonce,
                                         protocol::proof_of_asking(key, nonce)};
    calls_.push_back(dependencies.peers->ask(
        voucher, {"PUT", std::string(protocol::vouch_path), {}, to_json(request)}, offer_.terms.length / 4,
        [this, expected = protocol::proof_of_vouching(key, nonce)](const Result<Response>& answer) {
          count(bears_proof(answer, expected));
        }));
  }
}

void VouchRound::count(bool has_vouched) {
  ++answers_;
  if (has_vouched) ++vouches_;
  const bool is_vouched = volumes::is_majority(vouches_, offer_.terms);
  if (done_ && (is_vouched || answers_ == calls_.size())) std::exchange(done_, nullptr)(is_vouched);
}

}  // namespace berth::client
