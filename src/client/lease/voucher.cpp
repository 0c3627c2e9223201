#include "client/lease/voucher.hpp"

#include "volumes/lease_rules.hpp"

namespace berth::client {

void Voucher::take(const protocol::Duties& duties, std::function<void(protocol::DutiesAck)> acknowledge) {
  if (duties.index < store_.duties().index) return;
  if (duties.wards != store_.duties().wards || !duties.revoked.empty())
    store_.save_duties({duties.index, duties.wards});
  if (duties.revoked.empty()) return;
  store_.when_durable(lifetime_.guard(
      [this, index = duties.index, revoked = duties.revoked, acknowledge = std::move(acknowledge)] {
        protocol::DutiesAck ack{.index = index};
        for (const std::string& id : revoked) {
          const auto last = last_vouched_.find(id);
          ack.silences[id] =
              volumes::silence_of(last == last_vouched_.end() ? std::nullopt : std::optional(last->second),
                                  started_, executor_.now());
        }
        acknowledge(std::move(ack));
      }));
}

Result<protocol::VouchReply> Voucher::vouch(const protocol::VouchRequest& request) {
  if (request.voucher_id != store_.identity().node_id)
    return not_found("this is not the node that was asked for");
  if (request.ward_id.empty()) return protocol::VouchReply();
  const Ward* ward = volumes::enrolment_of(store_.duties().wards, request.ward_id, request.epoch);
  // One answer for both, so that a stranger learns nothing of who is enrolled.
  if (ward == nullptr ||
      !protocol::is_same_proof(request.proof, protocol::proof_of_asking(ward->key, request.nonce)))
    return make_error(ErrorKind::forbidden, "this node does not vouch for that epoch, or the proof is wrong");
  last_vouched_[ward->node_id] = executor_.now();
  return protocol::VouchReply{protocol::proof_of_vouching(ward->key, request.nonce)};
}

}  // namespace berth::client
